import sys

import pytest

from labelmend.bench.export import measure


@pytest.mark.skipif(sys.platform == "win32", reason="needs the resource module")
def test_the_benchmark_measures_each_step():
    table = measure(1000, 5, ["report", "folders"], seed=0)
    assert table.index.tolist() == ["report", "folders"]
    assert table["peak MB"].between(20, 20_000).all()
