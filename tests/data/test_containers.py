import os
import pickle
import shutil
import tarfile

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from made_data import (
    LAYOUTS,
    flat,
    png,
    shades,
    spelled,
    write_cifar,
    write_layout,
    write_shard,
    write_tar,
)

from labelmend.data.images import ArrayImages, ObjectImages
from labelmend.data.label_files import read_label_set
from labelmend.data.read import read_dataset, read_images
from labelmend.data.stored import open_images, save_images
from labelmend.errors import InputError, UnreadableImage
from labelmend.run_folder import RunFolder


def stored(images, path):
    run = RunFolder(path)
    with run.claim(), run.staging() as staged:
        save_images(images, staged)
    return run


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_recognised_and_its_images_are_found_after_moves(tmp_path, layout):
    data = write_layout(layout, tmp_path / "project/data")
    dataset = read_dataset(data)
    expected = shades(dataset.images)
    assert dataset.source["layout"] == layout
    assert sorted(expected) == list(range(12))
    assert spelled(dataset) == [["cat", "dog"][shade % 2] for shade in expected]
    assert shades(read_images(data)[1]) in (expected, sorted(expected, key=str))

    stored(dataset.images, tmp_path / "project/run")
    shutil.copytree(tmp_path / "project/run", tmp_path / "else/where/run")
    assert shades(open_images(RunFolder(tmp_path / "else/where/run"))) == expected
    (tmp_path / "project").rename(tmp_path / "renamed")
    assert shades(open_images(RunFolder(tmp_path / "renamed/run"))) == expected
    with pytest.raises(UnreadableImage, match="missing"):
        open_images(RunFolder(tmp_path / "else/where/run")).open(0)


@pytest.mark.parametrize("images", [ArrayImages(flat(3) / 255), ObjectImages(png, 3)])
def test_images_from_memory_stay_with_the_run(tmp_path, images):
    run = stored(images, tmp_path / "run")
    stored(open_images(run), run.path).path.rename(tmp_path / "moved")
    again = open_images(RunFolder(tmp_path / "moved"))
    assert shades(again) == [0, 1, 2]
    assert again.digest(2) == images.digest(2)


def test_a_container_written_anew_shows_no_wrong_images(tmp_path, caplog):
    data = write_layout("npz", tmp_path)
    run = stored(read_dataset(data).images, tmp_path / "run")
    np.savez(data, images=flat(20)[::-1], labels=[0, 1] * 10)
    assert open_images(run) is None
    assert "changed since" in caplog.text


def test_a_newer_format_is_refused(tmp_path):
    run = stored(ArrayImages(flat(2)), tmp_path)
    (run.images / "images.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        open_images(run)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("keys", [("{}_images", "{}_labels"), ("x_{}", "y_{}")])
def test_npz_rows_run_through_the_splits(tmp_path, save, keys):
    pixels, arrays = flat(6, side=500), {}
    for split, start in [("test", 4), ("train", 0), ("val", 2)]:
        arrays[keys[0].format(split)] = pixels[start : start + 2]
        arrays[keys[1].format(split)] = np.array([[start], [90]], np.uint8)
    save(tmp_path / "a.npz", **arrays)
    dataset = read_dataset(tmp_path / "a.npz")
    assert dataset.ids.tolist() == shades(dataset.images) == list(range(6))
    assert spelled(dataset) == [0, 90, 2, 90, 4, 90]
    assert dataset.splits.tolist() == ["train"] * 2 + ["val"] * 2 + ["test"] * 2


def test_npz_arrays_serve_as_columns_and_must_match_in_length(tmp_path):
    labels = np.array(["a", "b"], object)
    np.savez(tmp_path / "a.npz", images=flat(2), labels=labels, groups=[7, 7], trusted=[0, 1])
    dataset = read_dataset(tmp_path / "a.npz")
    assert (spelled(dataset), list(dataset.groups)) == (["a", "b"], ["7", "7"])
    assert dataset.trusted.tolist() == [False, True]
    np.savez(tmp_path / "b.npz", images=flat(3), labels=[0, 1])
    with pytest.raises(InputError, match="2 rows for 3 images"):
        read_dataset(tmp_path / "b.npz")


@pytest.mark.parametrize(
    ("arrays", "expected"),
    [
        ({"labels": [1, 0, 1], "label_names": ["dog", "cat", "dog"]}, [1, 0, 1]),
        ({"labels": [2, 1, 2], "classes": [1, 2, 3]}, [2, 1, 2]),
        ({"labels": [1, 0, 1], "classes": [5, 90]}, [90, 5, 90]),
        ({"labels": [1, 0, 1], "classes": 2}, [1, 0, 1]),
        ({"classes": ["dog", "cat", "dog"]}, ["dog", "cat", "dog"]),
    ],
)
def test_an_npz_array_names_the_classes_only_if_it_lists_them(tmp_path, arrays, expected):
    np.savez(tmp_path / "a.npz", images=flat(3)[..., 0], **arrays)
    assert spelled(read_dataset(tmp_path / "a.npz")) == expected


def test_medmnist_volumes_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", train_images=np.zeros((2, 8, 8, 8)), train_labels=[[0], [1]])
    with pytest.raises(InputError, match=r"\(2, 8, 8, 8\) holds no images"):
        read_dataset(tmp_path / "a.npz")


def test_a_tar_with_a_repeated_key_or_with_no_labels_is_refused(tmp_path):
    write_tar(tmp_path / "a.tar", {"0.png": png(0), "0.cls": b"1", "1.png": png(1), "1.cls": b"2"})
    with tarfile.open(tmp_path / "a.tar", "a") as tar:
        tar.addfile(tarfile.TarInfo("0.cls"))
    write_tar(tmp_path / "b.tar", {"cat/0.png": png(0), "dog/1.png": png(1)})
    for name, cause in [("a.tar", "'0.cls' twice"), ("b.tar", "unpack it")]:
        with pytest.raises(InputError, match=cause):
            read_dataset(tmp_path / name)


def test_parquet_shards_name_their_splits_and_classes(tmp_path):
    write_shard(tmp_path / "data/test-00000-of-00001.parquet", [0], [-1], ["z", "a"])
    write_shard(tmp_path / "data/train-00000-of-00001.parquet", [1, 2], [1, 0], ["z", "a"])
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, spelled(dataset)) == (("z", "a"), [None, "a", "z"])
    assert dataset.splits.tolist() == ["test", "train", "train"]
    assert dataset.images.encoded(2) == (png(2), ".png")


def test_tar_shards_take_fields_from_json_and_are_refused_when_cut(tmp_path, monkeypatch):
    members = {"a.png": png(0), "a.json": b'{"label": 3, "patient": "p"}', "._a.png": b"x"}
    write_tar(tmp_path / "val-0.tar", {**members, "b.png": png(1), "b.json": b'{"label": 4}'})
    dataset = read_dataset(tmp_path / "val-0.tar")
    assert (spelled(dataset), list(dataset.groups)) == ([3, 4], ["p", None])
    assert (set(dataset.splits), dataset.source["ignored"]) == ({"val"}, 1)
    for length in (2048, 2600):
        (tmp_path / "cut.tar").write_bytes((tmp_path / "val-0.tar").read_bytes()[:length])
        with pytest.raises(InputError, match="damaged"):
            read_dataset(tmp_path / "cut.tar")
    monkeypatch.setattr("labelmend.data.webdataset.MAX_MEMBERS", 4)
    with pytest.raises(InputError, match="more than 4 members"):
        read_dataset(tmp_path / "val-0.tar")


@pytest.mark.parametrize(("limit", "value"), [("MAX_ZIP_MEMBERS", 1), ("MAX_UNPACKED_ARRAYS", 99)])
def test_an_npz_file_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value):
    np.savez_compressed(tmp_path / "a.npz", images=flat(2), labels=[0, 1])
    monkeypatch.setattr(f"labelmend.data.archives.{limit}", value)
    with pytest.raises(InputError, match="The limits are"):
        read_dataset(tmp_path / "a.npz")


def test_binary_cifar_100_gives_fine_labels_and_planar_colours(tmp_path):
    (tmp_path / "fine_label_names.txt").write_text("apple\nbee\n\n")
    for name, fine in (("train.bin", 1), ("test.bin", 0)):
        (tmp_path / name).write_bytes(bytes([9, fine, *[10] * 1024, *[20] * 1024, *[30] * 1024]))
    dataset = read_dataset(tmp_path)
    assert (spelled(dataset), dataset.splits.tolist()) == (["bee", "apple"], ["train", "test"])
    assert dataset.images.open(1).getpixel((5, 9)) == (10, 20, 30)


@pytest.mark.parametrize("zipped", [True, False])
def test_cifar_n_labels_become_columns(tmp_path, zipped):
    write_cifar(tmp_path / "cifar-10-batches-py", 1, "abcdefghij")
    sets = {"clean_label": np.arange(5), "worse_label": np.array([1, 1, 0, 0, 0])}
    torch.save(sets, tmp_path / "CIFAR-10_human.pt", _use_new_zipfile_serialization=zipped)
    assert spelled(read_dataset(tmp_path, label_column="worse_label")) == list("bbaaaf")


def test_label_sets_are_read_from_tensors_and_pickled_dicts(tmp_path):
    torch.save(torch.arange(9)[1::3], tmp_path / "a.pt")
    np.save(tmp_path / "b.npy", {"one": np.array([1, 4, 7], ">i4"), "two": np.zeros(3)})
    assert read_label_set(tmp_path / "a.pt").tolist() == [1, 4, 7]
    assert read_label_set(tmp_path / "b.npy", "one").tolist() == [1, 4, 7]
    with pytest.raises(InputError, match="'one', 'two'"):
        read_label_set(tmp_path / "b.npy")


def test_pickled_code_is_never_run(tmp_path):
    class Code:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    (write_cifar(tmp_path / "cifar", 1) / "data_batch_2").write_bytes(pickle.dumps(Code()))
    np.savez(tmp_path / "a.npz", images=flat(1), labels=np.array([Code()]))
    torch.save({"labels": Code()}, tmp_path / "a.pt")
    for read, name in [(read_dataset, "cifar"), (read_dataset, "a.npz"), (read_label_set, "a.pt")]:
        with pytest.raises(InputError, match="asks to run"):
            read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


@given(st.lists(st.lists(st.integers(-1, 1), min_size=1, max_size=8), min_size=1, max_size=4))
def test_any_sharding_keeps_each_image_with_its_label(tmp_path_factory, shards):
    tars, parquets = tmp_path_factory.mktemp("tars"), tmp_path_factory.mktemp("parquets")
    labels = []
    for number, shard in enumerate(shards):
        rows = dict(enumerate(shard, len(labels)))
        write_shard(parquets / f"{number}.parquet", rows, shard)
        members = {f"{row}.cls": ["cat", "dog", ""][label].encode() for row, label in rows.items()}
        write_tar(tars / f"{number}.tar", members | {f"{row}.png": png(row) for row in rows})
        labels += [["cat", "dog", None][label] for label in shard]
    for data in (tars, parquets):
        dataset = read_dataset(data, min_classes=0)
        assert (spelled(dataset), shades(dataset.images)) == (labels, list(range(len(labels))))
