import os
from pathlib import Path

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


def test_pixels_that_nobody_asks_for_leave_the_cache(large):
    def load(name):
        return Path(pixels.load_pixels(ArrayImages(pictures(3)[0]), [name], 16)[0].filename).parent

    forgotten, recent, wanted = map(load, "abc")
    for folder in (forgotten, wanted):
        os.utime(folder, (0, 0))
    load("c")
    assert [folder.exists() for folder in (forgotten, recent, wanted)] == [False, True, True]
