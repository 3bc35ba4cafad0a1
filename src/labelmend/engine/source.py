"""What a run trains on: a dataset's pixels, or its frozen embeddings behind the same interface."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from labelmend.dataset import Dataset, Floats, Mask
from labelmend.embedding.digests import hash_all
from labelmend.embedding.embed import embed
from labelmend.engine.defaults import choose_encoder
from labelmend.engine.settings import Settings
from labelmend.errors import InputError
from labelmend.feeds.feed import Feed, make_feed
from labelmend.feeds.pixels import load_pixels, typical_side
from labelmend.feeds.views import EmbeddingViews, ImageViews
from labelmend.models.classifier import Head
from labelmend.models.encoders import Encoder, embeddings_encoder


@dataclass(frozen=True)
class Source:
    settings: Settings
    encoder: Encoder
    """The encoder of the saved model. It is trained in place, unless it is frozen."""
    feed: Feed
    digests: list[str | None] | None
    unreadable: dict[int, str]
    embeddings: Floats | None = None
    """What the feed holds before it is standardised, if the encoder is frozen."""

    @property
    def trained(self) -> nn.Module:
        """What the method takes for its encoder."""
        return nn.Identity() if self.settings.freeze else self.encoder

    def for_encoder(self, head: Head) -> Head:
        """A head on the method's features, as one on the encoder's."""
        views = self.feed.views
        if not isinstance(views, EmbeddingViews):
            return head
        return head.after(1 / views.scale, -views.centre / views.scale)

    def for_method(self, head: Head) -> Head:
        """The inverse of `for_encoder`."""
        views = self.feed.views
        return head.after(views.scale, views.centre) if isinstance(views, EmbeddingViews) else head


def open_source(
    dataset: Dataset, asked: Settings, device: torch.device, embeddings: Floats | None = None
) -> Source:
    images = dataset.images
    if embeddings is not None:
        encoder = embeddings_encoder(embeddings.shape[1])
        settings = asked.model_copy(update={"freeze": True, "encoder": encoder.spec.architecture})
        feed = _embedding_feed(embeddings, dataset.learnable, device)
        return Source(settings, encoder, feed, None, {}, embeddings)
    if images is None:
        raise InputError("The data has no images. Give --images, or --embeddings.")

    side = typical_side(images, asked.image_size or 224)
    settings, encoder = choose_encoder(asked, side, device)
    if settings.freeze:
        found = embed(images, encoder, device=device)
        usable = dataset.learnable & dataset.readable(found.unreadable)
        feed = _embedding_feed(found.vectors, usable, device)
        return Source(settings, encoder, feed, found.digests, found.unreadable, found.vectors)

    digests = hash_all(images).in_hex()
    # Small images are stored as they are, and enlarged on the device.
    pixels, unreadable = load_pixels(images, digests, min(side, settings.image_size))
    views = ImageViews(settings.image_size, settings.flip, settings.smallest_crop, settings.jitter)
    return Source(settings, encoder, make_feed(pixels, views, device), digests, unreadable)


def _embedding_feed(embeddings: Floats, learnable: Mask, device: torch.device) -> Feed:
    rows = np.flatnonzero(learnable)
    sample: Tensor = torch.tensor(embeddings[rows[:: len(rows) // 20_000 + 1]]).float()
    centre = sample.mean(0)
    scale = (sample - centre).square().mean().sqrt().item() or 1.0
    return make_feed(embeddings, EmbeddingViews(centre.to(device), scale), device)
