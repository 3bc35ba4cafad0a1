import numpy as np
import pytest
from made_embeddings import clusters, flipped
from programs import command

from labelmend.bench.audit import calibration_error


@pytest.fixture
def folder(tmp_path):
    x, true = clusters([150] * 3, separation=4)
    np.savez(tmp_path / "toy.npz", embedding=x, label=true, human=flipped(true, 0.3))
    return tmp_path


def bench(*arguments):
    printed = command("bench", *arguments)
    header, _, *rows = (line.strip("| ").split(" | ") for line in printed.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_audit_runs_beside_cleanlab(folder):
    pytest.importorskip("cleanlab")
    (row,) = bench("audit", folder, "--only", "toy/human", "--peer")
    assert float(row["left"]) < float(row["cleanlab left"]) < float(row["wrong"])


def test_a_review_removes_wrong_labels(folder):
    steps = bench("review", folder, "--answers", 50, "--batch", 30)
    assert [step["answers"] for step in steps] == ["0", "30", "50"]
    assert float(steps[-1]["removed %"]) > 40


def test_the_scale_benchmark_checks_its_result():
    (row,) = bench("scale", "--rows", 600, "--classes", 4)
    assert float(row["left %"]) < 2 < float(row["wrong %"])


def test_calibration_error_in_closed_form():
    scores, right = np.array([0.1, 0.1, 1.0, 1.0, np.nan]), np.array([0, 1, 1, 1, 0], bool)
    assert calibration_error(scores, right) == pytest.approx(0.2)
