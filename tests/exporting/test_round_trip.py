"""Whatever the classes and files are called, `read_dataset` gets back what was exported."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from made_runs import NoiseImages, make_dataset, make_run, save_table

from labelmend.api.export import export
from labelmend.data.images import ArrayImages
from labelmend.data.read import read_dataset
from labelmend.dataset import NONE

FORMATS = ["csv", "parquet", "folders", "huggingface", "label-studio", "fiftyone"]
AWKWARD = ["NA", "None", "null", "007", "7", "a/b", "../a", "=1+1", "'=1", "猫", "<b>x</b>"]
AWKWARD += ["train", "unlabelled", "CON", ".git", "a%2Fb", "Cat", "cat", 'a"b', "2020-01-01", "$x"]

# The readers trim labels, and take these separators for a list of labels.
letters = st.characters(categories="LNPS", exclude_characters=",;|")
texts = st.text(letters, min_size=1, max_size=6).filter(lambda text: not text.startswith("-1"))
names = st.lists(
    st.sampled_from(AWKWARD) | texts.filter(lambda text: not text.isdigit()),
    min_size=3,
    max_size=6,
    unique=True,
)
numbers = st.lists(st.integers(0, 10**12), min_size=2, max_size=4, unique=True)


def by_picture(dataset, labels):
    """Each image's label and split, whatever its file is now called."""
    spelled = [None if label == NONE else dataset.classes[label] for label in labels]
    pictures = [dataset.images.open(row).tobytes() for row in range(len(dataset))]
    return dict(zip(pictures, zip(spelled, dataset.splits, strict=True), strict=True))


@pytest.mark.parametrize("format", FORMATS)
@settings(max_examples=6)
@given(classes=names | numbers, held_out=st.booleans())
@example(classes=AWKWARD, held_out=True)
@example(classes=["007", "7"], held_out=False)
@example(classes=[1, 5, 90], held_out=False)
def test_labels_come_back_as_they_were(tmp_path_factory, format, classes, held_out):
    folder, count = tmp_path_factory.mktemp("trip"), len(classes)
    table = pd.DataFrame(
        {
            "file": [f"{row}/same name.png" for row in range(2 * count + 1)],
            "label": pd.array([*classes, *classes, None]),
            "split": ["train"] * count + ["test" if held_out else "train"] * count + ["train"],
        }
    )
    dataset = read_dataset(save_table(folder / "data", table, "file"))
    assert set(dataset.classes) == set(classes)
    mended = np.concatenate([np.roll(dataset.labels[:count], 1), dataset.labels[count:]])
    run = make_run(folder / "run", dataset, mended)
    suffix = f".{format}" if format in ("csv", "parquet") else ""
    back = read_dataset(export(run, format, folder / f"out{suffix}").path)
    assert by_picture(back, back.labels) == by_picture(dataset, mended)


@pytest.mark.parametrize("format", FORMATS[2:])
def test_hostile_ids_stay_inside_the_export_and_apart(tmp_path, format):
    ids = ["../../a.png", "/etc/a.png", "..\\A.jpg", "a~1.png", ".hidden", "con.png", "..", "=1+1"]
    ids += ["猫" * 200, "猫" * 201, "x" * 300, "a\nb?.png", "é.png", "e\u0301.png"]
    pixels = np.stack([NoiseImages(len(ids)).open(row) for row in range(len(ids))])
    labels = [0] * (len(ids) - 1) + [1]
    dataset = make_dataset("ab", labels, ids=np.array(ids, object), images=ArrayImages(pixels))
    out = export(make_run(tmp_path / "run", dataset), format, tmp_path / "out").path
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["out", "run"]
    assert len({str(file).casefold() for file in out.rglob("*.png")}) == len(ids)
    back = read_dataset(out)
    assert by_picture(back, back.labels) == by_picture(dataset, labels)


def test_a_table_of_an_npz_finds_its_images_and_keeps_groups_and_marks(tmp_path):
    pixels = np.stack([NoiseImages(4).open(row) for row in range(4)])
    marks = {"group": np.array(list("ppqq")), "trusted": np.array([0, 0, 1, 0], bool)}
    np.savez(tmp_path / "data.npz", images=pixels, labels=[1, 5, 90, 1], **marks)
    dataset = read_dataset(tmp_path / "data.npz")
    run = make_run(tmp_path / "run", dataset, [1, 1, 2, 0])
    back = read_dataset(export(run, "csv", tmp_path / "out.csv").path)
    assert by_picture(back, back.labels) == by_picture(dataset, [1, 1, 2, 0])
    assert back.groups.tolist() == list("ppqq")
    assert back.trusted.tolist() == [False, False, True, False]
