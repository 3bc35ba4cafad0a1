import datasets
import numpy as np
import pandas as pd
import pytest
import torch
from made_data import flat, png, put, shades, spelled
from PIL import Image
from torch.utils.data import DataLoader, Subset, TensorDataset
from torchvision.datasets import FakeData, ImageFolder
from torchvision.transforms import RandomInvert

from labelmend.data.images import ArrayImages
from labelmend.data.read import read_dataset, read_images
from labelmend.errors import InputError, UnreadableImage

COLOURS = np.random.default_rng(0).integers(0, 256, (2, 6, 7, 3), np.uint8)
COLOURS[0, 0, 0] = (0, 255, 0)


@pytest.mark.parametrize(
    "array",
    [
        COLOURS,
        COLOURS.transpose(0, 3, 1, 2),
        COLOURS.astype(np.int64),
        COLOURS.astype(np.float32),
        COLOURS / 255,
        COLOURS / 127.5 - 1,
        COLOURS.astype(np.uint16) * 257,
        np.concatenate([COLOURS, np.full((2, 6, 7, 1), 255, np.uint8)], axis=3),
        torch.tensor(COLOURS / 255, requires_grad=True).permute(0, 3, 1, 2),
        list(COLOURS),
        [Image.fromarray(pixels) for pixels in COLOURS],
    ],
    ids=range(11),
)
def test_every_layout_and_scale_gives_the_same_picture(array):
    images = read_dataset(array, torch.tensor([0, 1])).images
    assert np.array_equal(images.open(1), COLOURS[1])
    assert images.digest(1) == ArrayImages(COLOURS).digest(1) != images.digest(0)


def test_a_dark_image_keeps_the_scale_of_its_array_and_nan_spoils_only_its_row():
    array = flat(99)[..., 0].astype(float)
    array[2, 0, 0] = np.nan
    images = ArrayImages(array)
    assert images.open(1).getpixel((0, 0)) == (1, 1, 1)
    with pytest.raises(UnreadableImage, match="NaN"):
        images.open(2)


@pytest.mark.parametrize(
    ("data", "labels", "cause"),
    [
        (np.zeros((2, 784)), [0, 1], "holds no images"),
        (flat(3), [0, 1], "2 labels for 3 images"),
        (flat(2), None, "no labels"),
        ([], [], "no rows"),
        ({"images": flat(2), "labels": [0, 1], "count": 2}, None, "differ in length"),
        (flat(2), [{"name": "a"}, {"id": 1}], "is a record in rows 0, 1"),
        (DataLoader([1, 2]), None, "cannot be read by row"),
    ],
)
def test_unusable_objects_are_refused(data, labels, cause):
    with pytest.raises(InputError, match=cause):
        read_dataset(data, labels)


def test_a_data_frame_holds_paths_or_images_and_is_not_changed(tmp_path):
    put(tmp_path, "a.png", "b.png")
    frame = pd.DataFrame({"file": ["b.png", "a.png"], "label": ["x", "y"]}, index=[7, 7])
    before = frame.copy()
    assert shades(read_dataset(frame, images=tmp_path).images) == [1, 0]
    assert shades(read_dataset(frame.set_index("file"), images=tmp_path).images) == [1, 0]
    assert shades(read_dataset(frame.assign(file=[png(5), png(6)])).images) == [5, 6]
    assert shades(read_dataset({"images": flat(2), "labels": [0, 1]}).images) == [0, 1]
    pd.testing.assert_frame_equal(frame, before)


def test_pairs_and_records_that_name_files_are_tables(tmp_path):
    put(tmp_path, "a.png", "b.png", "c.png")
    pairs = [("c.png", None), ("a.png", 1), ("b.png", 0)]
    records = [{"path": "c.png"}, {"path": "a.png", "label": 1}, {"path": "b.png", "label": 0}]
    for data in (pairs, list(map(list, pairs)), records):
        dataset = read_dataset(data, images=tmp_path)
        assert (spelled(dataset), shades(dataset.images)) == ([None, 1, 0], [2, 0, 1])


def test_torch_datasets_give_the_labels_that_their_samples_have():
    class Noisy(TensorDataset):
        targets, classes = (0, 0, 0), ("cat", "dog")

    pixels = torch.tensor(flat(3)).permute(0, 3, 1, 2) / 255
    dataset = read_dataset(Subset(Noisy(pixels, torch.tensor([0, 0, 1])), [2, 0]))
    assert (spelled(dataset), shades(dataset.images)) == (["dog", "cat"], [2, 0])
    assert spelled(read_dataset([(pixels[0], "a"), (pixels[1], "b")])) == ["a", "b"]
    assert spelled(read_dataset([{"img": pixels[0], "y": y} for y in (4, 2)])) == [4, 2]
    assert shades(read_images(TensorDataset(pixels))[1]) == [0, 1, 2]


def test_an_image_folder_is_read_from_its_files(tmp_path):
    put(tmp_path, "cat/a.png", "cat/b.png", "dog/c.png", "dog/d.png")
    (tmp_path / "cat/a.png").write_bytes(b"")
    Image.fromarray(np.full((4, 4), 128 * 257, np.uint16)).save(tmp_path / "dog/d.png")
    transform = RandomInvert(1)
    folder = ImageFolder(tmp_path, transform)
    folder.samples[1] = (folder.samples[1][0], 1)
    dataset = read_dataset(Subset(Subset(folder, [0, 1, 3]), [2, 1, 0]))
    assert spelled(dataset) == ["dog", "dog", "cat"]
    assert dataset.ids.tolist() == ["dog/d.png", "cat/b.png", "cat/a.png"]
    assert [dataset.images.open(row).getpixel((0, 0))[0] for row in (0, 1)] == [128, 1]
    assert "transform is left out" in dataset.source["notes"][0]
    assert folder.transform is transform
    folder.target_transform = lambda label: label + 5
    assert spelled(read_dataset(folder)) == [5, 6, 6, 6]


def test_torchvision_datasets_are_read_without_their_transform():
    plain, changed = (FakeData(8, (3, 5, 5), 2, transform) for transform in (None, RandomInvert(1)))
    assert shades(read_dataset(changed).images) == [image.getpixel((0, 0))[0] for image, _ in plain]


def test_a_sample_that_fails_keeps_its_row_and_random_ones_are_mentioned():
    class Own(TensorDataset):
        classes = 2

        def __getitem__(self, row):
            if row == 0:
                raise OSError("cut short")
            return torch.rand(3, 4, 4), row % 2

    dataset = read_dataset(Own(torch.zeros(3)))
    assert spelled(dataset) == [None, 1, 0]
    with pytest.raises(UnreadableImage, match="cut short"):
        dataset.images.open(0)
    assert "random transforms" in dataset.source["notes"][0]


def test_listed_arrays_of_integers_share_one_scale():
    array = flat(256)[[1, 16, 255]].astype(np.int64)
    for data in (list(array), array.tolist()):
        assert shades(read_images(data)[1]) == [1, 16, 255]


def test_normalised_tensors_share_one_scale(caplog):
    pixels = (torch.tensor(flat(256)[[0, 200, 255]]).permute(0, 3, 1, 2) / 255 - 0.45) / 0.22
    assert shades(read_images(TensorDataset(pixels))[1]) == [0, 200, 255]
    assert "normalised" in caplog.text


def test_hugging_face_datasets_keep_their_order_names_and_splits(tmp_path):
    features = datasets.Features(
        {"img": datasets.Image(), "label": datasets.ClassLabel(names=["z", "a"])}
    )
    cells = {"img": [png(0), png(1), png(2)], "label": [0, 1, -1]}
    whole = datasets.Dataset.from_dict(cells, features)
    parts = datasets.DatasetDict(validation=whole.select([2]), train=whole.select([1, 0]))
    dataset = read_dataset(parts.with_format("numpy"))
    assert (spelled(dataset), shades(dataset.images)) == ([None, "a", "z"], [2, 1, 0])
    assert dataset.splits.tolist() == ["val", "train", "train"]
    whole.to_parquet(tmp_path / "all.parquet")
    assert spelled(read_dataset(tmp_path / "all.parquet")) == spelled(read_dataset(whole))
