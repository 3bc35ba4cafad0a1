import pandas as pd
import pytest
from made_runs import make_run, save_table

from labelmend.data.read import read_dataset


@pytest.fixture
def pets(tmp_path):
    """Eight rows, of which the audit flags 0 (surely), 1 (less surely) and 6 (held out)."""
    table = pd.DataFrame(
        {
            "Photo": [f"{row}.png" for row in range(8)],
            "Species": ["cat", "cat", "cat", "dog", "fox", "", "dog", "cat"],
            "split": ["train"] * 6 + ["Valid"] * 2,
            "patient": list("aabbccdd"),
            "weight": ["007", "1.50", "NA", "", "=1+1", "5", "6", "7"],
        }
    )
    dataset = read_dataset(save_table(tmp_path / "data", table, "Photo"))
    confidence = [0.9, 0.6, 1, 1, 1, 0.8, 0.95, 1]
    return make_run(tmp_path / "run", dataset, [1, 2, 0, 1, 2, 0, 0, 0], confidence=confidence)
