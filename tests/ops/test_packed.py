import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from labelmend.ops.packed import Packed, weighted_sums


@given(st.floats(-1, 1, width=32))
def test_a_number_keeps_its_sign_and_comes_back_within_half_a_step(number):
    packed = Packed(1, 1)
    packed[:] = np.float32([[number]])
    assert packed[:].dtype == np.float32
    assert abs(packed[:].item() - number) < 1.6e-5
    assert (packed[:].item() > 0) == (number >= 0)


def test_sums_in_parts_are_the_matrix_product():
    random, packed = np.random.default_rng(0), Packed(9000, 1000)
    packed[:] = random.uniform(-1, 1, packed.shape)
    weights = sparse.csr_array(random.random((3, 9000)) < 0.01, dtype=np.float32)
    np.testing.assert_allclose(weighted_sums(weights, packed), weights @ packed[:], atol=1e-4)
