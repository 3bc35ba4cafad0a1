"""Defaults that follow the data, the encoder and the device. None depends on the noise."""

import math

import torch

from labelmend.engine.settings import Settings
from labelmend.errors import InputError
from labelmend.models import ranks
from labelmend.models.encoders import DEFAULT_ENCODER, PIXELS, Encoder, build_encoder
from labelmend.models.small_nets import SMALL_NETS


def choose_encoder(asked: Settings, side: int, device: torch.device) -> tuple[Settings, Encoder]:
    """The encoder and its input size, for images whose longest side is `side`."""
    on_cpu = device.type == "cpu"
    from_scratch = "resnet18" if side > 64 else "small-cnn" if on_cpu else "preact-resnet18"
    settings = asked.filled(encoder=DEFAULT_ENCODER if asked.pretrained else from_scratch)
    has_weights = settings.pretrained and settings.encoder not in (PIXELS, *SMALL_NETS)

    def build(size: int | None) -> Encoder:
        name, seed = settings.encoder, settings.seed
        return build_encoder(name, pretrained=has_weights, size=size, seed=seed)

    if settings.image_size or settings.freeze or settings.encoder == PIXELS:
        encoder = build(settings.image_size or None)
        if settings.image_size and not _takes_its_input(encoder):
            raise InputError(
                f"{settings.encoder} cannot take images of {settings.image_size} pixels. "
                "Give a larger --image-size, or none."
            )
    elif settings.encoder in SMALL_NETS:
        encoder = build(min(max(side, 16), 64))
    else:
        encoder = build(None)
        # Enlarging small images helps pretrained weights, at a cost that only a GPU absorbs.
        wanted = (3 * side if on_cpu else 224) if has_weights else side
        step = _size_step(encoder)
        size = step * math.ceil(max(wanted, 32) / step) if step else encoder.spec.size
        if size < encoder.spec.size and _takes_its_input(smaller := build(size)):
            encoder = smaller
    if has_weights:
        # Pretrained weights need less regularising, and would unlearn colour under strong jitter.
        settings = settings.filled(jitter=0.15, smallest_crop=0.5)
    resolved = {"pretrained": has_weights, "image_size": encoder.spec.size}
    return settings.model_copy(update=resolved), encoder


@torch.no_grad()
def _takes_its_input(encoder: Encoder) -> bool:
    try:
        encoder(torch.zeros(1, 3, encoder.spec.size, encoder.spec.size))
    except (RuntimeError, AssertionError):  # timm checks shapes with torch._assert.
        return False
    return True


def _size_step(encoder: Encoder) -> int | None:
    """What the input's side must be a multiple of; None if it is best left as it is."""
    if not getattr(encoder.network, "pretrained_cfg", {}).get("fixed_input_size"):
        return 32
    if type(encoder.network).__name__ == "VisionTransformer":
        return getattr(encoder.network.patch_embed, "patch_size", [None])[0]
    return None


def choose_schedule(asked: Settings, encoder: Encoder, rows: int, device: torch.device) -> Settings:
    """Epochs, batch size, optimizer and warm-up for `rows` training rows."""
    if asked.freeze:
        epochs, largest_batch = min(max(200_000 // rows, 10), 40), 512
    elif asked.pretrained:
        epochs, largest_batch = min(max(50_000 // rows, 5), 20), 128
    else:
        epochs, largest_batch = (30 if device.type == "cpu" else 100), 256
    settings = asked.filled(epochs=epochs)
    if not asked.freeze and settings.image_size > 128:
        largest_batch = 32 * ranks.count()

    # A short run needs small batches to make enough steps: aim at a thousand.
    wanted = 2 ** round(math.log2(max(rows * settings.epochs / 1000, 32)))
    scratch = not (asked.freeze or asked.pretrained)
    settings = settings.filled(
        batch_size=min(wanted, largest_batch),
        warmup_epochs=min(max(round(settings.epochs / 6), 1), 10, settings.epochs - 1),
        optimizer="muon" if scratch else "adamw",
    )
    per_rank = max(min(settings.batch_size, rows) // ranks.count(), 2)
    settings = settings.model_copy(update={"batch_size": per_rank * ranks.count()})
    return _choose_rates(settings, encoder)


def _choose_rates(settings: Settings, encoder: Encoder) -> Settings:
    if settings.freeze and settings.learning_rate:
        settings = settings.filled(head_learning_rate=settings.learning_rate)
    if settings.optimizer == "sgd":
        rate = (0.003 if settings.pretrained else 0.03) * settings.batch_size / 256
        settings = settings.filled(learning_rate=rate, weight_decay=5e-4)
        return settings.filled(head_learning_rate=settings.learning_rate)
    if settings.optimizer == "muon":
        rate = 0.02
    elif not settings.pretrained:
        rate = 2e-3
    else:
        # Without batch norm to undo a step's shift, pretrained weights bear far smaller steps.
        normalised = any(isinstance(each, torch.nn.BatchNorm2d) for each in encoder.modules())
        rate = 1e-3 if normalised else 2e-5
    scale = math.sqrt(settings.batch_size / 128)
    return settings.filled(
        learning_rate=rate * scale, head_learning_rate=3e-3 * scale, weight_decay=0.05
    )
