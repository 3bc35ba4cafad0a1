import numpy as np
import pandas as pd
import pytest
from made_runs import make_dataset, make_run

from labelmend import InputError
from labelmend.api.export import export
from labelmend.data.read import read_dataset
from labelmend.dataset import NONE, Review
from labelmend.decisions import Decisions


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def exported(run, **options):
    done = export(run, "csv", run.path.parent / "out.csv", **options)
    table = read(done.path)
    return " ".join(f"{id_[0]}{label}" for id_, label in table.iloc[:, :2].to_numpy())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "0dog 1fox 2cat 3dog 4fox 5 6dog 7cat"),
        ({"reviewed_only": True}, "0cat 1cat 2cat 3dog 4fox 5 6dog 7cat"),
        ({"min_confidence": 0.9}, "0dog 1cat 2cat 3dog 4fox 5 6dog 7cat"),
        ({"drop": True}, "2cat 3dog 4fox 5 6dog 7cat"),
        ({"drop": True, "min_confidence": 0.7}, "1cat 2cat 3dog 4fox 5 6dog 7cat"),
    ],
)
def test_suggestions_change_only_flagged_training_rows(pets, options, expected):
    assert exported(pets, **options) == expected


@pytest.mark.parametrize("options", [{}, {"reviewed_only": True}, {"drop": True}])
def test_decisions_always_apply(pets, options):
    decisions = Decisions(pets)
    decisions.keep(["0.png"])
    decisions.add_class("owl")
    decisions.relabel({"1.png": "dog", "5.png": "owl", "7.png": "fox"})
    decisions.remove(["2.png"])
    assert exported(pets, **options) == "0cat 1dog 3dog 4fox 5owl 6dog 7fox"


def test_the_change_log_gives_each_change_its_reason(pets, tmp_path):
    decisions = Decisions(pets, author="tester")
    decisions.merge("fox", "cat")
    decisions.relabel({"6.png": "cat"})
    decisions.remove(["2.png"])
    decisions.keep(["3.png"])
    done = export(pets, "parquet", tmp_path / "out.parquet")
    assert (done.rows, done.relabelled, done.dropped) == (7, 3, 1)
    assert read(done.change_log).drop(columns="time").to_numpy().tolist() == [
        ["0.png", "train", "relabelled", "cat", "dog", "suggestion", "0.9", ""],
        ["2.png", "train", "dropped", "cat", "", "review", "", "tester"],
        ["4.png", "train", "relabelled", "fox", "cat", "merge", "", ""],
        ["6.png", "val", "relabelled", "dog", "cat", "review", "", "tester"],
    ]


def test_a_withdrawn_decision_does_not_live_on_as_a_suggestion(tmp_path):
    no, labels = np.zeros(2, bool), np.array(["a", "b"], object)
    review = Review(np.array([1, NONE]), removed=no, source_labels=labels)
    run = make_run(tmp_path / "run", make_dataset("ab", [0, 1], review=review))
    assert run.rows()["is_label_issue"].tolist() == [True, False]
    assert exported(run) == "0a 1b"


@pytest.mark.parametrize(
    "options",
    [{"min_confidence": 90}, {"min_confidence": np.nan}, {"reviewed_only": True, "drop": True}],
)
def test_senseless_options_are_refused(pets, options):
    with pytest.raises(InputError, match="--min-confidence"):
        exported(pets, **options)


def test_a_table_keeps_its_other_columns_and_finds_its_images(pets, tmp_path):
    out = export(pets, "csv", tmp_path / "far" / "away.csv").path
    before, after = read(tmp_path / "data" / "labels.csv"), read(out)
    assert after.drop(columns=["Species", "images_from"]).equals(before.drop(columns="Species"))
    assert read_dataset(out).images.path(3).resolve() == tmp_path / "data" / "3.png"
    beside = export(pets, "csv", tmp_path / "data" / "mended.csv").path
    assert list(read(beside)) == list(before)


def test_a_table_that_was_moved_with_its_run_keeps_its_other_columns(pets, tmp_path_factory):
    new = pets.path.parent.rename(tmp_path_factory.mktemp("elsewhere") / "new")
    assert "weight" in read(export(new / "run", "csv", new / "out.csv").path)


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table[::-1],
        lambda table: table.assign(Species="cat"),
        lambda table: table.assign(split="test"),
        lambda table: table.drop(columns="Species"),
    ],
)
def test_a_table_that_changed_is_not_joined_to_the_findings(pets, tmp_path, edit, caplog):
    source = tmp_path / "data" / "labels.csv"
    edit(read(source)).to_csv(source, index=False)
    assert exported(pets) == "0dog 1fox 2cat 3dog 4fox 5 6dog 7cat"
    assert "weight" not in read(tmp_path / "out.csv")


def test_a_column_of_mixed_types_reaches_parquet(tmp_path):
    source = tmp_path / "labels.jsonl"
    source.write_text('{"id": "a", "label": 1, "x": 1}\n{"id": "b", "label": 5, "x": "one"}\n')
    run = make_run(tmp_path / "run", read_dataset(source, need_images=False))
    table = pd.read_parquet(export(run, "parquet", tmp_path / "out.parquet").path)
    assert table.to_dict("list") == {"id": ["a", "b"], "label": [1, 5], "x": ["1", "one"]}
