import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import labelmend
from labelmend.api import audit as module
from labelmend.api.audit import update
from labelmend.data.stored import open_images
from labelmend.decisions import Decisions
from labelmend.embedding import embed as embed_module
from labelmend.errors import InputError

CLASSES = np.array(["ant", "bee", "cat"])
TRUE = np.arange(120) % 3
FLIPPED = [0, 1, 2, 30, 31, 32]
GIVEN = np.where(np.isin(np.arange(120), FLIPPED), (TRUE + 1) % 3, TRUE)


@pytest.fixture
def pixels():
    random = np.random.default_rng(0)
    patterns = random.integers(40, 200, (3, 4, 4, 3))
    return (patterns[TRUE] + random.integers(0, 40, (120, 4, 4, 3))).astype(np.uint8)


@pytest.fixture
def vectors(pixels):
    return pixels.reshape(120, -1) / np.float32(255)


@pytest.fixture
def table(tmp_path, pixels):
    (tmp_path / "data").mkdir()
    for row, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / "data" / f"{row}.png")
    columns = {
        "image": [f"{row}.png" for row in range(120)],
        "label": CLASSES[GIVEN],
        "split": np.where(np.arange(120) < 105, "train", "test"),
        "trusted": np.arange(120) == 50,
        "group": [f"patient {row % 60}" if row % 7 else None for row in range(120)],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "data" / "labels.csv", index=False)
    return tmp_path / "data" / "labels.csv"


@pytest.fixture
def audited(table, tmp_path):
    return lambda **options: labelmend.audit(
        table, **{"out": tmp_path / "run", "encoder": "pixels"} | options
    )


@pytest.fixture
def judged_probabilities(monkeypatch):
    seen, judge = [], module.judge

    def recording(*arguments, **options):
        seen.append(None if options["pred_probs"] is None else np.array(options["pred_probs"]))
        return judge(*arguments, **options)

    monkeypatch.setattr(module, "judge", recording)
    return seen


def flagged(run):
    return np.flatnonzero(run.findings["is_label_issue"]).tolist()


def test_finds_the_flipped_labels_and_saves_a_model(audited, pixels):
    run = audited()
    assert flagged(run) == FLIPPED
    assert run.findings["suggested_label"].tolist() == CLASSES[TRUE].tolist()
    assert run.summary["metrics"]["test"]["accuracy"] == 1
    assert labelmend.load(run.path).predict(pixels)["predicted_label"].tolist() == [*CLASSES[TRUE]]


def test_a_relabelled_and_reordered_table_embeds_nothing(audited, table, monkeypatch):
    before = audited().findings
    monkeypatch.delattr(embed_module, "infer")
    rows = pd.read_csv(table)
    rows[::-1].to_csv(table, index=False)
    after = audited().findings[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(after, before, atol=1e-3)
    rows.assign(label=CLASSES[TRUE]).to_csv(table, index=False)
    assert flagged(audited()) == []


def test_unreadable_images_are_reported(audited, table):
    (table.parent / "5.png").write_bytes(b"not a picture")
    (table.parent / "6.png").unlink()
    run = audited()
    assert np.flatnonzero(run.findings["verdict"] == "unreadable").tolist() == [5, 6]
    pd.testing.assert_frame_equal(update(run.path).folder.rows(), audited().folder.rows())
    for image in table.parent.glob("*.png"):
        image.write_bytes(b"")
    with pytest.raises(InputError, match=r"No training image can be read .*empty"):
        audited()


def test_own_embeddings_need_no_images(table, vectors, tmp_path):
    for image in table.parent.glob("*.png"):
        image.unlink()
    np.save(tmp_path / "x.npy", vectors.astype(np.float16))
    run = labelmend.audit(table, embeddings=tmp_path / "x.npy")
    assert flagged(run) == FLIPPED
    assert run.predict(vectors)["predicted_label"].tolist() == CLASSES[TRUE].tolist()


def test_other_data_in_the_same_folder_does_not_inherit_its_images(audited, vectors):
    folder = audited().folder
    labelmend.audit(None, GIVEN[:90], embeddings=vectors[:90], out=folder.path)
    assert open_images(folder) is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"embeddings": np.ones((5, 4))}, r"shape \(5, 4\), and the data has 120 rows"),
        ({"embeddings": np.ones(120)}, r"shape \(120,\)"),
        ({"embeddings": np.full((120, 2), np.nan)}, "NaN or infinity for '0', '1'"),
        ({"embeddings": np.full((120, 2), "a")}, "not an array of numbers"),
        ({"embeddings": "absent.npy"}, "There is no file absent.npy"),
        ({"embeddings": __file__}, "not an array of numbers"),
        ({"fast": True}, "Leave out --encoder and --fast"),
        ({"pred_probs": np.full((120, 2), 0.5)}, "2 columns for 3 classes"),
        ({"pred_probs": np.ones((120, 3))}, "apply a softmax"),
    ],
)
def test_bad_arrays_are_refused(vectors, options, message):
    with pytest.raises(InputError, match=message):
        labelmend.audit(None, GIVEN, **{"embeddings": vectors} | options)


def test_pickled_embeddings_are_not_opened(vectors, tmp_path):
    np.save(tmp_path / "x.npy", vectors.astype(object))
    with pytest.raises(InputError, match="not an array of numbers"):
        labelmend.audit(None, GIVEN, embeddings=tmp_path / "x.npy")


def test_update_needs_no_data_and_agrees_with_a_second_audit(audited, table, tmp_path):
    run = audited()
    decisions = Decisions(run.path)
    decisions.keep(["0.png"])
    decisions.relabel({"1.png": "bee", "9.png": "cat"})
    decisions.remove(["10.png"])
    shutil.copytree(run.path, tmp_path / "copy")
    again = audited()
    shutil.rmtree(table.parent)
    updated = update(tmp_path / "copy")
    assert flagged(updated) == [1, 2, 9, 30, 31, 32]
    assert np.flatnonzero(updated.findings["trusted"]).tolist() == [0, 1, 9, 50]
    pd.testing.assert_frame_equal(updated.folder.rows(), again.folder.rows())
    assert updated.summary == again.summary
    assert open_images(updated.folder) is not None


def test_undoing_a_decision_restores_the_findings(audited):
    run = audited()
    before, decisions = run.folder.rows(), Decisions(run.path)
    decisions.relabel({"0.png": "cat", "50.png": "ant"})
    decisions.merge("cat", into="bee")
    assert update(run.folder).classes == ("ant", "bee")
    decisions.undo()
    decisions.undo()
    pd.testing.assert_frame_equal(update(run.folder).folder.rows(), before)


def test_update_follows_a_decision_to_a_renamed_file(audited, table):
    Decisions(audited().path).relabel({"9.png": "cat"})
    (table.parent / "9.png").rename(table.parent / "nine.png")
    table.write_text(table.read_text().replace("\n9.png", "\nnine.png"))
    assert update(audited().path).findings["suggested_label"][9] == "cat"


def test_probabilities_follow_names_and_merges(audited, judged_probabilities):
    probabilities = 0.1 + 0.7 * np.eye(3)[TRUE]
    run = audited(pred_probs=pd.DataFrame(probabilities, columns=CLASSES)[["cat", "ant", "bee"]])
    Decisions(run.path).merge("ant", into="cat")
    update(run.path)
    audited()
    first, merged, last = judged_probabilities
    np.testing.assert_allclose(first, probabilities)
    np.testing.assert_allclose(merged, probabilities @ [[0, 1], [1, 0], [0, 1]])
    assert last is None
    assert not list(run.path.glob("pred-probs*"))


def test_a_training_run_keeps_its_model(audited, table, tmp_path):
    run = labelmend.train(
        table, out=tmp_path / "run", method="ce", encoder="pixels", freeze=True, epochs=2
    )
    kept = {
        path: path.read_bytes() for path in [*run.folder.model.iterdir(), run.folder.metrics_jsonl]
    }
    scores = run.summary["metrics"]["test"]
    Decisions(run.path).relabel({"9.png": "cat"})
    updated = update(run.path)
    assert updated.findings["suggested_label"][9] == "cat"
    assert (updated.summary["command"], updated.summary["metrics"]["test"]) == ("train", scores)
    with pytest.raises(InputError, match="holds a training run"):
        audited()
    assert kept == {path: path.read_bytes() for path in kept}
