"""Each export, loaded by the library that it is for."""

import json

import numpy as np
import pandas as pd
import pytest
from made_runs import make_run, save_table
from PIL import Image

import labelmend
from labelmend import InputError
from labelmend.api.export import export
from labelmend.data.read import read_dataset

MENDED = {"train": ["dog", "fox", "cat", "dog", "fox", None], "val": ["dog", "cat"]}


@pytest.mark.parametrize("link", [False, True])
def test_torchvision_loads_the_class_folders(pets, tmp_path, link):
    from torchvision.datasets import ImageFolder

    out = export(pets, "folders", tmp_path / "out", link=link).path
    for split, first in [("train", 0), ("val", 6)]:
        loaded = ImageFolder(out / split)
        found = {picture.tobytes(): loaded.classes[target] for picture, target in loaded}
        assert found == {
            Image.open(tmp_path / "data" / f"{row}.png").tobytes(): label
            for row, label in enumerate(MENDED[split], first)
            if label
        }
    assert (out / "train" / "dog" / "0.png").is_symlink() == link


def test_no_image_is_of_a_kind_that_torchvision_skips_or_cannot_read(tmp_path):
    from torchvision.datasets import ImageFolder

    table = pd.DataFrame({"file": ["a.gif", "b.JPEG", "c.png"], "label": list("xyy")})
    dataset = read_dataset(save_table(tmp_path / "data", table, "file"))
    (tmp_path / "data" / "c.png").write_bytes(b"")
    run = make_run(tmp_path / "run", dataset, unreadable={2: "the file is empty"})
    done = export(run, "folders", tmp_path / "out")
    assert [target for _, target in ImageFolder(done.path)] == [0, 1]
    assert (done.path / "y" / "b.JPEG").read_bytes() == (tmp_path / "data" / "b.JPEG").read_bytes()
    assert pd.read_csv(done.change_log)[["id", "reason"]].to_numpy().tolist() == [
        ["c.png", "unreadable"]
    ]


@pytest.mark.parametrize("classes", [["007", "NA"], ["2020-01-01", "2021-01-01"], [5, 90]])
def test_datasets_loads_the_image_folder(tmp_path, monkeypatch, classes):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    table = pd.DataFrame(
        {
            "file": ["test_0.png", "1.png", "2.png", "3.png"],
            "label": pd.array([*classes, classes[0], None]),
            "split": ["train", "train", "val", "test"],
            "group": ["p", "p", "q", None],
        }
    )
    dataset = read_dataset(save_table(tmp_path / "data", table, "file"))
    out = export(make_run(tmp_path / "run", dataset, [1, 0, 1, 0]), "huggingface", tmp_path / "out")
    loaded = datasets.load_dataset("imagefolder", data_dir=out.path, cache_dir=str(tmp_path / "hf"))
    labels = {split: list(rows["label"]) for split, rows in loaded.items()}
    assert labels == {"train": classes[::-1], "validation": classes[:1], "test": [None]}
    assert loaded["train"][1]["image"].tobytes() == dataset.images.open(1).tobytes()


def test_the_fiftyone_layout(pets, tmp_path):
    """Its importer keys the files under data/ by their path without its suffix."""
    out = export(pets, "fiftyone", tmp_path / "out").path
    content = json.loads((out / "labels.json").read_bytes())
    files = [file.relative_to(out / "data") for file in sorted(out.glob("data/**/*.*"))]
    targets = [content["labels"].pop(file.with_suffix("").as_posix()) for file in files]
    labels = [None if target is None else content["classes"][target] for target in targets]
    assert labels == MENDED["train"] + MENDED["val"]
    assert content == {"classes": ["cat", "dog", "fox"], "labels": {}}


def test_an_image_that_is_gone_stops_the_export(pets, tmp_path):
    (tmp_path / "data" / "3.png").unlink()
    with pytest.raises(InputError, match=r"'3\.png' is not as the run saw it"):
        export(pets, "folders", tmp_path / "out", link=True)
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["data", "run"]


@pytest.fixture
def shades():
    """Three classes of pictures: dark, middling and bright."""
    classes = np.arange(60) % 3
    noise = np.random.default_rng(0).integers(0, 50, (60, 32, 32, 3))
    return (noise + 100 * classes[:, None, None, None]).astype(np.uint8), np.array([1, 5, 90])[
        classes
    ]


def test_labels_are_never_paired_with_other_images(tmp_path, shades):
    pixels, labels = shades
    np.savez(tmp_path / "data.npz", images=pixels, labels=labels)
    run = labelmend.audit(tmp_path / "data.npz", encoder="pixels", out=tmp_path / "run")
    assert run.export("folders", tmp_path / "before").rows == 60
    np.savez(tmp_path / "data.npz", images=pixels[::-1], labels=labels[::-1])
    with pytest.raises(InputError, match="its content has changed"):
        run.export("folders", tmp_path / "after")
    in_memory = labelmend.audit(list(map(Image.fromarray, pixels)), labels, encoder="pixels")
    assert in_memory.export("folders", tmp_path / "after").rows == 60


def onnx_logits(run, out, **inputs):
    import onnxruntime

    session = onnxruntime.InferenceSession(run.export("onnx", out).path)
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    return session.run(["logits"], inputs)[0], np.array(classes)


def test_onnx_runtime_and_timm_give_the_labels_of_the_model(tmp_path, shades):
    import timm
    import torch

    pixels, labels = shades
    torch.manual_seed(0)
    network = timm.create_model("test_convnext")
    network.pretrained_cfg["input_size"] = (3, 32, 32)
    timm.models._hub.save_for_hf(network, tmp_path / "encoder", safe_serialization=True)
    run = labelmend.audit(pixels, labels, encoder=tmp_path / "encoder", out=tmp_path / "run")
    batch = torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255

    logits, classes = onnx_logits(run, tmp_path / "model.onnx", images=batch.numpy())
    assert classes[logits.argmax(1)].tolist() == labels.tolist()
    probabilities = torch.from_numpy(logits).softmax(1)
    np.testing.assert_allclose(probabilities, run.predict_proba(pixels), atol=1e-3)
    assert b"site-packages" not in (tmp_path / "model.onnx").read_bytes()

    stock = timm.create_model(f"local-dir:{run.folder.model}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(stock))
    best = stock(torch.stack([transform(Image.fromarray(each)) for each in pixels])).argmax(1)
    assert [stock.pretrained_cfg["label_names"][i] for i in best] == list(map(str, labels))


def test_the_model_of_a_run_on_embeddings_takes_embeddings(tmp_path, shades):
    vectors = (np.eye(8)[np.arange(60) % 3] + shades[0][:, 0, :8, 0] % 50 / 200).astype(np.float32)
    run = labelmend.audit(None, shades[1], embeddings=vectors, out=tmp_path / "run")
    logits, classes = onnx_logits(run, tmp_path / "model.onnx", embeddings=vectors[:1])
    assert classes[logits.argmax(1)].tolist() == [1]
    with pytest.raises(InputError, match="has no images"):
        run.export("folders", tmp_path / "out")
