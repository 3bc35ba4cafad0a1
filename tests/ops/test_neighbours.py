import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import normalize

from labelmend.dataset import NONE
from labelmend.ops.neighbours import fit_cells, nearest_cells, search


@given(st.integers(1, 60), st.integers(1, 8), st.integers(1, 4), st.integers(0, 99))
def test_searching_every_cell_equals_sorting_all_distances(rows, k, cells, seed):
    random = np.random.default_rng(seed)
    x = normalize(random.normal(size=(rows, 5))).astype(np.float32)
    homes, units = random.integers(NONE, cells, rows), random.integers(0, 20, rows)
    found = search(x, np.tile(np.arange(cells), (rows, 1)), x, homes, k, units)
    distances = np.where((homes == NONE) | (units == units[:, None]), np.inf, 1 - x @ x.T)
    padded = np.pad(distances, ((0, 0), (0, k)), constant_values=np.inf)
    np.testing.assert_allclose(found.distances, np.sort(padded)[:, :k], atol=1e-5)
    real = np.isfinite(found.distances)
    named = np.take_along_axis(distances, found.rows, 1)
    np.testing.assert_allclose(named[real], found.distances[real], atol=1e-5)
    assert (found.weights(0.1)[~real] == 0).all()


def test_a_few_cells_hold_nearly_all_true_neighbours():
    x = normalize(np.random.default_rng(0).normal(size=(20_000, 8))).astype(np.float32)
    centres = fit_cells(x, np.arange(len(x)))
    probes = nearest_cells(x, centres)
    assert len(centres) > 4 * probes.shape[1]
    found = search(x[:200], probes[:200], x, probes[:, 0], 10)
    tenth = np.sort(1 - x[:200] @ x.T)[:, 9:10]
    assert np.mean(found.distances <= tenth + 1e-5) > 0.95
