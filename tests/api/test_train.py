import json
import shutil

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from PIL import Image
from programs import command
from timm.models._hub import save_for_hf
from toy import CLASSES, blobs, pictures

import labelmend
from labelmend.findings import COLUMNS

QUICK = {"method": "ce", "encoder": "small-cnn", "epochs": 3, "batch_size": 16}


@pytest.fixture
def data(tmp_path):
    """90 train and 30 test images. One is in the wrong folder, and one is broken."""
    images, labels = pictures(120)
    labels[0] = 1
    for row, (image, label) in enumerate(zip(images, labels, strict=True)):
        folder = tmp_path / "data" / ("train" if row < 90 else "test") / CLASSES[label]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"{row}.png")
    (tmp_path / "data/train/bars/3.png").write_bytes(b"")
    return tmp_path / "data"


def test_from_folders_to_findings_predictions_and_scores(data, tmp_path):
    run, table = tmp_path / "run", tmp_path / "predictions.csv"
    command("train", data, "--out", run, "--no-pretrained", "--epochs=4", "--set", "method=ce")
    findings = pd.read_csv(run / "findings.csv")
    assert list(findings) == COLUMNS
    flagged = findings[findings["is_label_issue"]]
    assert flagged[["id", "suggested_label"]].values.tolist() == [["train/stripes/0.png", "bars"]]
    assert findings.query("verdict == 'unreadable'")["id"].tolist() == ["train/bars/3.png"]
    assert len((run / "metrics.jsonl").read_text().splitlines()) == 4

    moved = shutil.move(run, tmp_path / "moved")
    command("predict", moved, data / "train/bars", "--out", table)
    predicted = pd.read_csv(table).set_index("id")
    assert predicted["predicted_label"].drop("3.png").eq("bars").all()
    assert predicted.loc["3.png", "verdict"] == "unreadable"
    scores = json.loads(command("evaluate", moved, data, "--json"))
    assert (scores["split"], scores["rows"], scores["accuracy"]) == ("test", 30, 1)
    assert scores.items() >= labelmend.load(moved).summary["metrics"]["test"].items()


@pytest.mark.parametrize(
    "settings", [{"method": "proto-disk"}, {"method": "lc-cpc", "freeze": True}]
)
def test_stock_timm_predicts_the_same_classes(settings):
    images, labels = pictures(60, side=40)
    table = pd.DataFrame({"image": list(images), "label": labels, "trusted": np.arange(60) < 20})
    run = labelmend.train(table, encoder="test_resnet", pretrained=False, epochs=8, **settings)
    stock = timm.create_model(f"local-dir:{run.path / 'model'}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(stock))
    theirs = stock(torch.stack([transform(Image.fromarray(each)) for each in images])).argmax(1)
    assert run.predict(images)["predicted_label"].tolist() == theirs.tolist()
    assert len(theirs.unique()) == 3


@pytest.mark.parametrize("method", ["mend", "lc-cpc"])
def test_held_out_labels_are_never_learned_from(method):
    x, labels = blobs(120)
    table = pd.DataFrame(
        {"label": labels, "split": np.repeat(["train", "val", "test"], [80, 20, 20])}
    )
    first = labelmend.train(table, embeddings=x, method=method, epochs=3).predict_proba(x)
    table.loc[80:, "label"] = (labels[80:] + 1) % 3
    second = labelmend.train(table, embeddings=x, method=method, epochs=3).predict_proba(x)
    np.testing.assert_array_equal(first, second)


def test_changed_settings_or_data_are_noticed(data, tmp_path):
    out = tmp_path / "run"
    before = labelmend.train(data, out=out, **QUICK).findings
    pd.testing.assert_frame_equal(labelmend.train(data, out=out, **QUICK).findings, before)
    with pytest.raises(labelmend.InputError, match="began with epochs 3, not 4"):
        labelmend.train(data, out=out, **QUICK | {"epochs": 4})
    shutil.copy(data / "train/bars/6.png", data / "train/bars/9.png")
    with pytest.raises(labelmend.InputError, match="images or labels have changed"):
        labelmend.train(data, out=out, **QUICK)
    assert not labelmend.train(data, out=out, restart=True, **QUICK).findings.equals(before)


def test_the_same_command_again_uses_the_decisions(data, tmp_path):
    run = labelmend.train(data, out=tmp_path / "run", **QUICK)
    before = run.predict_proba(data / "test")
    labelmend.Decisions(run.path).relabel({"train/stripes/0.png": "bars"})
    run = labelmend.train(data, out=run.path, **QUICK)
    row = run.findings.set_index("id").loc["train/stripes/0.png"]
    assert (row["trusted"], row["suggested_label"], row["label_score"]) == (True, "bars", 0)
    assert not np.array_equal(run.predict_proba(data / "test"), before)


def test_evaluation_matches_classes_by_name(data):
    run = labelmend.train(data, **QUICK)
    shutil.rmtree(data / "test/bars")
    (data / "test/plain").rename(data / "test/blank")
    assert run.evaluate(data / "test")["recall"] == {"stripes": 1, "blank": 0}


def test_predictions_never_replace_a_users_file(data, tmp_path):
    (tmp_path / "labels.csv").write_text("id,label\n")
    with pytest.raises(labelmend.InputError, match="holds no predictions"):
        command("predict", tmp_path, data, "--out", tmp_path / "labels.csv")


def test_a_noisy_validation_split_casts_no_doubt_on_the_test_labels():
    x, labels = blobs(1800, spread=1.6)
    labels[600:1200:2] = (labels[600:1200:2] + 1) % 3
    table = pd.DataFrame({"label": labels, "split": np.repeat(["train", "val", "test"], 600)})
    flagged = labelmend.train(table, embeddings=x, epochs=5).findings["is_label_issue"]
    assert flagged[600:1200].sum() > 100
    assert flagged[1200:].sum() < 6


def test_embeddings_with_no_signal_vouch_for_no_label():
    x = np.random.default_rng(0).normal(size=(120, 24))
    run = labelmend.train(None, np.arange(120) % 3, embeddings=x, epochs=10)
    assert not run.findings["verdict"].isin(["ok", "wrong"]).any()
    assert run.findings["label_score"].isna().all()
    assert "cannot tell these classes apart" in run.summary["notes"][0]


def test_changed_groups_or_encoder_weights_are_noticed(tmp_path):
    images, labels = pictures(30, side=32)
    table, folder = pd.DataFrame({"image": list(images), "label": labels}), tmp_path / "encoder"
    asked = {"out": tmp_path / "run", "encoder": folder, "freeze": True, "method": "ce"}
    save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    labelmend.train(table, epochs=2, image_size=32, **asked)
    with pytest.raises(labelmend.InputError, match="The groups have changed"):
        labelmend.train(table.assign(group=table.index // 2), epochs=2, image_size=32, **asked)
    save_for_hf(timm.create_model("test_resnet"), folder, safe_serialization=True)
    with pytest.raises(labelmend.InputError, match="The encoder's weights have changed"):
        labelmend.train(table, epochs=2, image_size=32, **asked)


def test_recorded_settings_give_the_same_run():
    x, labels = blobs(60)
    first = labelmend.train(None, labels, embeddings=x, epochs=2)
    second = labelmend.train(None, labels, embeddings=x, **first.summary["settings"])
    pd.testing.assert_frame_equal(first.findings, second.findings)


def test_raw_pixels_can_be_trained_on():
    images, labels = pictures(120)
    run = labelmend.train(images, labels, encoder="pixels", method="ce", epochs=10)
    assert run.summary["settings"]["image_size"] == 16


def test_one_image_is_answered_in_the_terminal_and_unsplit_data_is_not_called_train(data, tmp_path):
    run = labelmend.train(data, **QUICK).path
    printed = command("predict", run, data / "test/bars/90.png", "--out", tmp_path / "one.csv")
    assert printed.startswith("bars (")
    assert command("evaluate", run, data / "test").startswith("On 30 rows: accuracy 1.0000")
