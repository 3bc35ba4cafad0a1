import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from made_data import LAYOUTS, flat, shades, spelled, write_layout
from programs import command

from labelmend.api.corrupt import corrupt
from labelmend.api.split import split
from labelmend.data.read import read_dataset
from labelmend.errors import InputError


def table(rows=400, **columns):
    return pd.DataFrame({"id": range(rows), "label": np.resize(["a", "b"], rows), **columns})


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_the_tables_work_as_data_wherever_they_are(tmp_path, layout, suffix):
    data = write_layout(layout, tmp_path / "data")
    first, second = tmp_path / f"split{suffix}", tmp_path / f"far/away/noisy{suffix}"
    command("split", data, "--out", first, "--trusted", 0.2)
    printed = command("corrupt", first, "--noise", "symmetric", "--rate", 1, "--out", second)
    clean, noisy = read_dataset(data), read_dataset(second)
    assert noisy.ids.tolist() == clean.ids.tolist()
    assert shades(noisy.images) == shades(clean.images)
    changed = np.array(spelled(noisy)) != spelled(clean)
    assert np.array_equal(changed, (noisy.splits == "train") & ~noisy.trusted)
    assert noisy.trusted.any()
    assert f"Changed {changed.sum()} of {changed.sum()} " in printed


def test_columns_and_spelling_are_kept_and_the_seed_is_saved(tmp_path):
    cells = {"Scan": ["x", "y", "z"], "label": ["t", "r", "u"], "Guess": ["007", "=A1", "007"]}
    cells |= {"Part": ["Training", "Training", "Valid"], "age": ["07.50", "", "NA"]}
    pd.DataFrame(cells).to_csv(tmp_path / "in.csv", index=False)
    names = {"image_column": "Scan", "label_column": "Guess", "split_column": "Part"}
    corrupt(tmp_path / "in.csv", noise="pairs", rate=1, out=tmp_path / "o.csv", seed=7, **names)
    written = pd.read_csv(tmp_path / "o.csv", dtype=str, keep_default_na=False)
    assert written[["Part", "age"]].to_dict("list") == {k: cells[k] for k in ("Part", "age")}
    assert written["label_in_source"].tolist() == cells["label"]
    for options in ({}, names):
        dataset = read_dataset(tmp_path / "o.csv", need_images=False, **options)
        assert (spelled(dataset), dataset.splits[2]) == (["=A1", "007", "007"], "val")
    record = json.loads((tmp_path / "o.csv.noise.json").read_text())
    assert (record["seed"], record["changed"], record["real_rate"]) == (7, 2, 1.0)


def test_whole_numbers_beside_missing_labels_gain_no_decimal_point(tmp_path):
    frame = pd.DataFrame({"label": [1, 5, np.nan]})
    corrupt(frame, noise="symmetric", rate=1, out=tmp_path / "o.csv")
    assert spelled(read_dataset(tmp_path / "o.csv", need_images=False)) == [5, 1, None]


def test_an_input_is_never_overwritten(tmp_path):
    data = write_layout("imagefolder", tmp_path)
    before = (data / "metadata.csv").read_bytes()
    (data / "m.csv").write_text("1,0\n0,1\n")
    for call in [
        lambda: split(data, out=data / "pictures/../metadata.csv"),
        lambda: corrupt(data / "metadata.csv", noise="pairs", rate=1, out=data / "metadata.csv"),
        lambda: corrupt(data, noise="matrix", matrix=data / "m.csv", out=data / "m.csv"),
    ]:
        with pytest.raises(InputError, match="never overwritten"):
            call()
    assert (data / "metadata.csv").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"noise": "gauss", "rate": 0.1}, "no noise 'gauss'"),
        ({"noise": "symmetric"}, "needs --rate"),
        ({"noise": "symmetric", "rate": 40}, "from 0 to 1"),
        ({"noise": "symmetric", "rate": 0.1, "pairs": "a:b"}, "takes no --pairs"),
        ({"noise": "symmetric", "rate": 0.1, "splits": ["test"]}, "No untrusted row"),
        ({"noise": "file", "label_file": "labels.csv"}, "is no .pt"),
        ({"noise": "matrix", "matrix": np.eye(3)}, "2 by 2"),
        ({"noise": "pairs", "rate": 0.1, "out": "noisy.txt"}, "no table"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        corrupt(table(), **options)


@pytest.mark.parametrize(
    "text",
    [
        "0.75,0.25\n0,1\n",
        "7.5e-01 2.5e-01\n0 1\n",
        "true,b,a\nb,1,0\na,0.25,0.75\n",
        ";a;b\na;0.75;0.25\nb;0;1\n",
    ],
)
def test_a_matrix_file_with_or_without_names(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    noisy = corrupt(table(), noise="matrix", matrix=tmp_path / "m.csv").table
    assert pd.crosstab(noisy["label_before_noise"], noisy["label"]).to_numpy().tolist() == [
        [150, 50],
        [0, 200],
    ]


def test_a_label_file_covers_the_first_rows_and_must_be_in_their_order(tmp_path):
    labels = np.arange(300) % 2
    labels[:30] = 1
    np.save(tmp_path / "l.npy", labels)
    noisy = corrupt(table(), noise="file", label_file=tmp_path / "l.npy").table
    assert noisy["label"].tolist() == ["b"] * 30 + ["a", "b"] * 185
    with pytest.raises(InputError, match="row order"):
        corrupt(table().sort_values("label"), noise="file", label_file=tmp_path / "l.npy")


def test_instance_noise_falls_on_the_images_between_the_classes():
    shade = np.random.default_rng(0).integers(0, 256, 400)
    images = flat(256)[shade]
    images[:, 0] = np.random.default_rng(1).integers(0, 256, (400, 5, 3))
    done = corrupt(images, shade > 127, noise="instance-2", rate=0.2, encoder="pixels")
    changed = done.table["label"] != done.table["label_before_noise"]
    assert done.record["real_rate"] == changed.mean() == 0.2
    assert np.abs(shade - 127)[changed].mean() < 0.7 * np.abs(shade - 127)[~changed].mean()


def test_split_keeps_held_out_rows_and_the_users_words():
    data = table(set=["Training"] * 300 + ["Testing"] * 100, verified=["yes"] + [""] * 399)
    done = split(data, val=0.2, trusted=0.1)
    assert done["set"].value_counts().to_dict() == {"Training": 240, "Testing": 100, "val": 60}
    assert set(done["set"][300:]) == {"Testing"}
    assert set(done["verified"]) == {"yes", ""}
    with pytest.raises(InputError, match="--resplit"):
        split(data, test=0.1)
    assert (split(data, test=0.1, resplit=True)["set"] == "Testing").sum() == 40


def test_split_keeps_groups_and_repeated_images_together():
    for data, unit in [
        (table(lesion_id=np.arange(400) // 4), "lesion_id"),
        (table().assign(id=np.arange(400) % 100), "id"),
    ]:
        done = split(data)
        assert (done.groupby(unit)["split"].nunique() == 1).all()
        assert done["split"].nunique() == 3


def test_split_says_where_the_datas_own_splits_tear_groups(caplog):
    split(table(8, split=["train", "test"] * 4, group=[*"aabbcd", None, None]))
    assert "tear 2 groups apart" in caplog.text


def test_an_image_that_is_listed_in_two_groups_stays_in_one_split():
    rows = pd.DataFrame({"image": [f"{n // 2}.png" for n in range(240)], "group": range(240)})
    done = split(rows.assign(label=np.resize(list("aabb"), 240)))
    assert done.groupby("image")["split"].nunique().eq(1).all()
    assert done["split"].nunique() == 3


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize("write", [split, partial(corrupt, noise="symmetric", rate=0.5)])
def test_only_a_table_of_the_same_kind_is_replaced(tmp_path, suffix, write):
    ours, theirs = tmp_path / f"ours{suffix}", tmp_path / f"theirs{suffix}"
    write(table(), out=ours)
    before = ours.read_bytes()
    write(table(), out=ours, seed=1)
    assert ours.read_bytes() != before
    theirs.write_text("image,label\n")
    with pytest.raises(InputError, match="Give --out a new file"):
        write(table(), out=theirs)
    assert theirs.read_text() == "image,label\n"
