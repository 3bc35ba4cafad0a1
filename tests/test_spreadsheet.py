import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from labelmend.spreadsheet import guard, unguard, write_csv


def test_formulas_are_guarded_and_numbers_are_not():
    cells = pd.Series(["=1+1", "@a", "-b", "'=c", "-1", "+2.5", "it's"])
    assert guard(cells).tolist() == ["'=1+1", "'@a", "'-b", "''=c", "-1", "+2.5", "it's"]


@given(st.lists(st.text("'=+-@\t\r\n1a,\"猫", min_size=1, max_size=4), min_size=1, max_size=30))
def test_any_text_comes_back_as_it_was(tmp_path_factory, texts):
    path = tmp_path_factory.mktemp("csv") / "table.csv"
    write_csv(pd.DataFrame({"text": texts, "number": 1}), path)
    assert unguard(pd.read_csv(path, dtype="str", na_filter=False)["text"]).tolist() == texts
