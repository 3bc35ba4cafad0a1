import re

import numpy as np
import pandas as pd
from PIL import Image
from programs import command
from sklearn.datasets import load_digits

import labelmend


def test_the_demo_reports_what_its_run_holds(tmp_path):
    printed = command("demo", "--out", tmp_path / "run")
    run, true = labelmend.load(tmp_path / "run"), load_digits().target
    found = run.findings
    mended = found["suggested_label"].where(found["is_label_issue"], found["given_label"])
    wrong, left = (found["given_label"] != true).sum(), (mended != true).sum()
    assert f"Gave {wrong} of 1,797" in printed
    assert re.search(rf"Left: +{left} wrong", printed)
    assert left < wrong / 4


def test_audit_passes_its_options_on(tmp_path):
    true = np.arange(90) % 2
    vectors = np.random.default_rng(0).normal(size=(90, 8)) + 4 * true[:, None]
    np.save(tmp_path / "x.npy", vectors)
    np.save(tmp_path / "p.npy", 0.1 + 0.8 * np.eye(2)[true])
    given = np.where(np.arange(90) < 4, 1 - true, true)
    table = pd.DataFrame({"id": range(90), "kind": given, "sure": np.arange(90) == 0})
    table.to_csv(tmp_path / "labels.csv", index=False)
    printed = command(
        *("audit", tmp_path / "labels.csv", "--out", tmp_path / "run", "--seed", 3),
        *("--embeddings", tmp_path / "x.npy", "--pred-probs", tmp_path / "p.npy"),
        *("--label-column", "kind", "--trusted-column", "sure"),
    )
    assert "3 of 90 labels are probably wrong" in printed
    settings = labelmend.load(tmp_path / "run").summary["settings"]
    assert (settings["seed"], len(settings["pred_probs"]["classes"])) == (3, 2)


def test_the_benchmark_finds_every_path_of_pixels_alike(tmp_path):
    random = np.random.default_rng(0)
    for row in range(90):
        (tmp_path / str(row % 3)).mkdir(exist_ok=True)
        pixels = random.integers(0, 30, (8, 8, 3)) + 200 * np.eye(3)[row % 3]
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / str(row % 3) / f"{row}.png")
    printed = command("bench", "embedding", tmp_path, "--encoder", "pixels", "--timed", 8)
    assert "speed-up" in printed
    for line in printed.splitlines()[-3:]:
        before, after, cosine = map(float, line.split()[-3:])
        assert (before, cosine) == (40, 1)
        assert after < before
