import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_data import put, shades, spelled

from labelmend.data.names import class_name, folder_names
from labelmend.data.read import read_dataset, read_images
from labelmend.errors import InputError


def places(dataset):
    return list(zip(spelled(dataset), dataset.splits, strict=True))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        ("cat/a.png dog/deep/b.JPG", [("cat", "train"), ("dog", "train")]),
        ("bus/a.png train/b.png", [("bus", "train"), ("train", "train")]),
        ("10/a.png 9/b.png", [(10, "train"), (9, "train")]),
        ("zip/cat/a.png zip/dog/b.png", [("cat", "train"), ("dog", "train")]),
        ("Train/cat/a.png Valid/dog/b.png", [("cat", "train"), ("dog", "val")]),
        ("train/cat/a.png train/train/b.png", [("cat", "train"), ("train", "train")]),
        ("cat/test/a.png dog/train/b.png", [("cat", "test"), ("dog", "train")]),
        ("a_test/a_test/cat/a.png a_train/a_train/dog/b.png", [("cat", "test"), ("dog", "train")]),
        ("train/cat/a.png train/train/deep/b.png", [("cat", "train"), ("train", "train")]),
        ("train/images/cat/a.png train/images/dog/b.png", [("cat", "train"), ("dog", "train")]),
        (
            "test/test/a.png train/cat/images/b.png train/dog/images/c.png val/images/d.png",
            [(None, "test"), ("cat", "train"), ("dog", "train"), (None, "val")],
        ),
        (
            "test/a.png train/cat/b.png train/dog/c.png unlabeled/d.png",
            [(None, "test"), ("cat", "train"), ("dog", "train"), (None, "train")],
        ),
    ],
)
def test_classes_and_splits_come_from_the_folders(tmp_path, paths, expected):
    dataset = read_dataset(put(tmp_path, *paths.split()))
    assert places(dataset) == expected
    assert dataset.ids.tolist() == paths.split()
    assert shades(dataset.images) == list(range(len(expected)))


@pytest.mark.parametrize(
    ("paths", "note"),
    [
        ("cat/a.png dog/b.png test/c.png", "'test' counts as a class"),
        ("animal/cat/a.png animal/dog/b.png plant/oak/c.png", "'animal/dog/' are one class"),
        ("test/unknown/a.png train/cat/b.png train/dog/c.png", "cannot be learned: 'unknown'"),
    ],
)
def test_a_reading_that_may_surprise_is_mentioned(tmp_path, paths, note):
    (found,) = read_dataset(put(tmp_path, *paths.split())).source["notes"]
    assert note in found


def test_litter_is_ignored_and_counted(tmp_path, caplog):
    litter = [".DS_Store", "cat/._a.png", "__MACOSX/cat/a.png", ".ipynb_checkpoints/a.png"]
    litter += ["dog/Thumbs.db", "dog/notes.txt", "run/.labelmend"]
    put(tmp_path, "cat/a.png", "dog/b.png", "run/thumbnail.png", *litter)
    (tmp_path / "bird").mkdir()
    with caplog.at_level("INFO"):
        dataset = read_dataset(tmp_path)
    assert dataset.ids.tolist() == ["cat/a.png", "dog/b.png"]
    assert (dataset.source["layout"], dataset.source["ignored"]) == ("class-folders", len(litter))
    assert "as class-folders; ignored 7" in caplog.text
    assert "not classes: 'bird'" in caplog.text


@pytest.mark.parametrize("tops", [("site1", "site2"), ("train", "extra")])
def test_folders_that_may_hold_the_classes_are_refused_until_the_layout_is_given(tmp_path, tops):
    put(tmp_path, *(f"{top}/{name}/a.png" for top in tops for name in ("cat", "dog")))
    with pytest.raises(InputError, match="--layout class-folders"):
        read_dataset(tmp_path)
    assert set(read_dataset(tmp_path, layout="class-folders").classes) == set(tops)
    with pytest.raises(InputError, match="no layout 'flat'"):
        read_dataset(tmp_path, layout="flat")


def test_a_folder_beside_the_splits_does_not_turn_them_into_classes(tmp_path):
    put(tmp_path, "a_train/a_train/cat/a.png", "a_train/a_train/dog/b.png", "a_pred/a_pred/c.png")
    with pytest.raises(InputError, match="may be classes or may hold them"):
        read_dataset(tmp_path)


def test_links_are_followed_but_not_in_circles(tmp_path):
    data = put(tmp_path, "data/cat/a.png", "store/dogs/b.png", "store/blob") / "data"
    try:
        (data / "cat/up").symlink_to(data)
        (data / "cat/link.JPG").symlink_to(tmp_path / "store/blob")
        (data / "cat/loop").symlink_to(data / "cat/loop")
        (data / "dog").symlink_to(tmp_path / "store/dogs")
    except OSError:
        pytest.skip("this account cannot make links")
    dataset = read_dataset(data)
    assert (spelled(dataset), shades(dataset.images)) == (["cat", "cat", "dog"], [0, 2, 1])


def test_hugging_face_folders_take_splits_from_where_the_metadata_lies(tmp_path):
    put(tmp_path, "train/a.png", "validation/a.png")
    (tmp_path / "train/metadata.jsonl").write_text('{"file_name": "a.png", "label": "NA"}')
    (tmp_path / "validation/metadata.jsonl").write_text('{"file_name": "a.png", "label": "007"}')
    dataset = read_dataset(tmp_path)
    assert places(dataset) == [("NA", "train"), ("007", "val")]
    assert shades(dataset.images) == [0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file_name,label\na.png,cat\nb.png,cat;dog\n", "row val/metadata.csv:3"),
        ("file_name,class\na.png,cat\nb.png,dog\n", "differently: 'class', 'label'"),
    ],
)
def test_a_fault_in_one_of_several_metadata_tables_is_named(tmp_path, text, cause):
    put(tmp_path, "train/a.png", "val/a.png", "val/b.png")
    (tmp_path / "train/metadata.csv").write_text("file_name,label\na.png,dog\n")
    (tmp_path / "val/metadata.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_dataset(tmp_path)


def test_a_folder_of_images_beside_one_table_is_read_by_the_table(tmp_path):
    put(tmp_path, "images_part_1/I_1.jpg", "images_part_2/I_2.jpg")
    (tmp_path / "meta.csv").write_text("lesion_id,image_id,dx,dx_type\nL,I_2,nv,x\nL,I_1,mel,x\n")
    dataset = read_dataset(tmp_path)
    assert (spelled(dataset), dataset.groups.tolist()) == (["nv", "mel"], ["L", "L"])
    assert shades(dataset.images) == [1, 0]


def test_metadata_deep_inside_class_folders_does_not_replace_them(tmp_path):
    put(tmp_path, "cat/a.png", "dog/b.png", "old/c.png", "old/d.png")
    (tmp_path / "old/metadata.csv").write_text("file_name,label\nc.png,x\nd.png,y\n")
    with pytest.raises(InputError, match="images elsewhere"):
        read_dataset(tmp_path)


def test_images_for_prediction_need_no_labels(tmp_path):
    put(tmp_path, "a.png", "x/y/b.png")
    (tmp_path / "list.csv").write_text("path\nx/y/b.png\n")
    for data, ids, expected in [
        (tmp_path, ["a.png", "x/y/b.png"], [0, 1]),
        (tmp_path / "x/y/b.png", ["b.png"], [1]),
        (tmp_path / "list.csv", ["x/y/b.png"], [1]),
        ([tmp_path / "a.png"], [str(tmp_path / "a.png")], [0]),
    ]:
        found, images = read_images(data)
        assert (found.tolist(), shades(images)) == (ids, expected)


hard = ["../a", "a/b", "CON", "nul.txt", ".git", "train", "Cat", "cat", "a.", "%41", "unlabelled"]


@given(st.lists(st.sampled_from(hard) | st.text(min_size=1, max_size=8), unique=True, max_size=12))
def test_folder_names_are_safe_distinct_and_reversible(classes):
    names = folder_names(classes)
    assert [class_name(name) for name in names.values()] == classes
    assert len({name.casefold() for name in names.values()}) == len(classes)
    for name in names.values():
        assert not set(name) & set('<>:"/\\|?*\0\n')
        assert name == name.strip(". ")
        assert name.split(".")[0].upper() not in ("CON", "NUL")


def test_any_class_comes_back_from_its_folder(tmp_path):
    names = folder_names(hard)
    dataset = read_dataset(put(tmp_path, *(f"{name}/a.png" for name in names.values())))
    assert dict(zip(shades(dataset.images), spelled(dataset), strict=True)) == dict(enumerate(hard))


@pytest.mark.parametrize("name", ["100%", "a%20b", "50%_off", "%", "Golden Retriever", "猫"])
def test_ordinary_folder_names_are_left_alone(name):
    assert class_name(name) == name
    assert class_name(folder_names([name])[name]) == name


def test_pictures_in_a_format_that_is_not_read_are_named(tmp_path):
    put(tmp_path, "cat/a.png", "dog/b.png", "cat/c.SVG", "dog/d.cr2", "dog/notes.txt")
    assert "are left out: 2, such as 'cat/c.SVG'" in read_dataset(tmp_path).source["notes"][0]
