import numpy as np
import pytest
import xxhash
from PIL import Image

from labelmend.dataset import Images
from labelmend.errors import UnreadableImage


class Pictures(Images):
    """Arrays that record which of them were decoded. `None` is missing, and a flat one broken."""

    def __init__(self, arrays, on_open=lambda row: None):
        self.arrays, self.on_open, self.opened = list(arrays), on_open, []

    def __len__(self):
        return len(self.arrays)

    def open(self, row, at_least=None):
        self.on_open(row)
        self.opened.append(row)
        if self.arrays[row].ndim == 1:
            raise UnreadableImage("broken")
        return Image.fromarray(self.arrays[row])

    def digest(self, row):
        if self.arrays[row] is None:
            raise UnreadableImage("missing")
        return xxhash.xxh3_128_digest(self.arrays[row].tobytes())

    def encoded(self, row):
        raise NotImplementedError


@pytest.fixture
def pictures():
    return Pictures


@pytest.fixture
def arrays():
    return np.random.default_rng(0).integers(0, 256, (12, 16, 16, 3), np.uint8)


@pytest.fixture
def transformer():
    """Makes a tiny timm transformer with random weights."""
    from labelmend.models.devices import seeded
    from labelmend.models.encoders import EncoderSpec, rebuild_encoder

    def make(**changes):
        arguments = {"img_size": 64, "embed_dim": 48, "depth": 2, "init_values": 0.5} | changes
        with seeded(0):
            return rebuild_encoder(
                EncoderSpec("vit_tiny_patch16_224", 64, 48, model_args=arguments)
            )

    return make
