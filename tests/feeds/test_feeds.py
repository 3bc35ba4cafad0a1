import numpy as np
import pytest
import torch
from toy import fitted, pictures

from labelmend.data.images import ArrayImages
from labelmend.feeds import feed, pixels


@pytest.fixture
def large(monkeypatch):
    """Treat any dataset as too large for memory."""
    monkeypatch.setattr(pixels, "IN_MEMORY", 0)
    monkeypatch.setattr(feed, "_HOST_BUDGET", 0)


def test_streaming_trains_the_same_weights(request):
    resident = fitted("lc-cpc", rows=100, epochs=2)
    request.getfixturevalue("large")
    streamed = fitted("lc-cpc", rows=100, epochs=2)
    assert isinstance(streamed.source.feed, feed.StreamingFeed)
    expected = resident.engine.method.state_dict()
    torch.testing.assert_close(streamed.engine.method.state_dict(), expected, rtol=0, atol=0)


def test_large_data_is_decoded_once(large, monkeypatch):
    array, digests = pictures(70)[0], [str(row) for row in range(70)]
    pixels.load_pixels(ArrayImages(array), digests, 16)
    monkeypatch.setattr(ArrayImages, "open", lambda *_: pytest.fail("decoded again"))
    np.testing.assert_array_equal(pixels.load_pixels(ArrayImages(array), digests, 16)[0], array)
