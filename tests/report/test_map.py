import numpy as np
import pytest
from made_runs import make_dataset, make_run

from labelmend.report.map import draw_map
from labelmend.report.projection import gradient, project
from labelmend.report.prototypes import find_prototypes, unit


def test_the_gradient_is_that_of_the_divergence():
    random = np.random.default_rng(0)
    points, affinity = random.normal(size=(6, 2)), np.triu(random.random((6, 6)), 1)
    affinity = (affinity + affinity.T) / (2 * affinity.sum())
    pairs = ~np.eye(6, dtype=bool)

    def divergence(y):
        kernel = (1 / (1 + np.square(y[:, None] - y).sum(-1)))[pairs]
        return -(affinity[pairs] * np.log(kernel / kernel.sum())).sum()

    steps = 1e-6 * np.eye(12).reshape(12, 6, 2)
    slopes = [(divergence(points + step) - divergence(points - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradient(points, affinity).ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize("count", [8, 200])
def test_identical_vectors_have_finite_places(count):
    assert np.isfinite(project(np.zeros((count, 4), np.float32))).all()


def test_a_mislabelled_image_lies_nearest_its_true_prototype(tmp_path):
    truth = np.arange(200) % 4
    given = np.where(np.arange(200) < 20, (truth + 1) % 4, truth)
    run = make_run(tmp_path / "run", make_dataset("abcd", given), truth)
    rows, embeddings = run.rows(), run.embeddings()
    prototypes = find_prototypes(rows, run, "abcd")
    assert prototypes["b"].vector @ unit(embeddings[truth == 1].mean(axis=0)) > 0.99
    drawn = draw_map(rows, run, list("abcd"), prototypes)
    assert len(drawn.points) == 200
    for point in drawn.points:
        nearest = min(
            drawn.prototypes, key=lambda p: np.hypot(p["x"] - point["x"], p["y"] - point["y"])
        )
        assert nearest["label"] == point["suggested_label"]
