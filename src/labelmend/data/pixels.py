"""Arrays of numbers as 8-bit RGB pictures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from labelmend.errors import UnreadableImage

Span = tuple[float, float]
"""The values that stand for black and for white."""

_CHANNELS = (1, 3, 4)


def value_span(*arrays: NDArray[Any]) -> Span:
    """The first scale to hold the values: 0 to 1 or 16, or 8, 12 or 16 bits; else their range."""
    if all(array.dtype == np.uint8 for array in arrays):
        return 0, 255
    low = min(float(np.fmin.reduce(array, axis=None)) for array in arrays)
    high = max(float(np.fmax.reduce(array, axis=None)) for array in arrays)
    # Resampling overshoots a little, which must not pass for another scale.
    slack = 0.25 if arrays[0].dtype.kind == "f" else 0
    for white in (1, 16, 255, 4095, 65535):
        if low >= -slack and high <= white + slack:
            return 0, white
    return low, high


def is_picture(shape: tuple[int, ...]) -> bool:
    """Whether this is (H, W), (H, W, C) or (C, H, W), with 1, 3 or 4 channels."""
    coloured = len(shape) == 3 and (shape[0] in _CHANNELS or shape[2] in _CHANNELS)
    return (len(shape) == 2 or coloured) and 0 not in shape


def picture(pixels: NDArray[Any], span: Span | None = None) -> Image.Image:
    """One image's numbers, channels first or last, as an RGB picture."""
    if pixels.dtype.kind not in "biuf" or not is_picture(pixels.shape):
        raise UnreadableImage(f"an array of {pixels.dtype} with shape {pixels.shape} is no image")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise UnreadableImage("the pixels hold NaN or infinity")
    if pixels.ndim == 3 and pixels.shape[2] not in _CHANNELS:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    black, white = span or value_span(pixels)
    if pixels.dtype != np.uint8:
        scaled = (pixels.astype(np.float32) - black) * (255 / (white - black or 1))
        pixels = scaled.clip(0, 255).round().astype(np.uint8)
    return to_rgb(Image.fromarray(pixels))


def to_rgb(image: Image.Image) -> Image.Image:
    """A picture of any mode as a viewer shows it, with white behind what is transparent."""
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips these at 255, which turns most of them white.
        return picture(np.asarray(image))
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    return image if image.mode == "RGB" else image.convert("RGB")
