"""Image files as the upright RGB pictures that a viewer shows."""

from contextlib import suppress
from io import BytesIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from labelmend.data.limits import MAX_PIXELS
from labelmend.data.pixels import picture, to_rgb
from labelmend.errors import InputError, UnreadableImage, import_extra

_SUFFIXES_OF = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".ppm", ".pgm", ".pbm", ".pnm"),
    "JPEG2000": (".jp2", ".j2k"),
    "AVIF": (".avif",),
    "HEIF": (".heic", ".heif"),
    "DICOM": (".dcm", ".dicom"),
}
SUFFIXES = frozenset(suffix for suffixes in _SUFFIXES_OF.values() for suffix in suffixes)
UNSUPPORTED = (".svg", ".eps", ".psd", ".xcf", ".jxl", ".exr", ".dng", ".cr2", ".cr3", ".nef")
"""Pictures in formats that are not decoded, which a user would not expect to be passed over."""
_TOO_LARGE = f"it has more than {MAX_PIXELS:,} pixels"


def decode(content: bytes, at_least: int | None = None) -> Image.Image:
    """The first frame of a file. A JPEG is reduced while its sides stay `at_least` long."""
    if not content:
        raise UnreadableImage("the file is empty")
    try:
        if is_dicom(content):
            return _decode_dicom(content)
        image = _identify(content)
        _check_size(*image.size)
        if at_least:
            image.draft(None, (at_least, at_least))
        image.load()
        return upright(image)
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise UnreadableImage(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnreadableImage(_what_else(content)) from None
    except Exception as error:  # Decoders raise errors of many types on damaged files.
        raise UnreadableImage(f"cannot be decoded: {' '.join(str(error).split())[:200]}") from error


def upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation, and convert to RGB. `image` is left as it is."""
    with suppress(Exception):  # Viewers show a picture whose EXIF block is damaged.
        if image.getexif().get(0x0112, 1) != 1:
            image = ImageOps.exif_transpose(image)
    return to_rgb(image)


def suffix_of(content: bytes) -> str:
    """The usual suffix for a file with this content."""
    if is_dicom(content):
        return ".dcm"
    try:
        # Pillow calls a JPEG with a second frame MPO.
        return _SUFFIXES_OF.get(_identify(content).format or "", (".jpg",))[0]
    except (OSError, Image.DecompressionBombError):
        return ".bin"


def is_dicom(content: bytes) -> bool:
    return content[128:132] == b"DICM"


def _identify(content: bytes) -> Image.Image:
    # Only the listed formats: for some others, such as EPS, Pillow starts an interpreter.
    Image.init()
    return Image.open(BytesIO(content), formats=[f for f in _SUFFIXES_OF if f in Image.OPEN])


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableImage(_TOO_LARGE)


def _what_else(content: bytes) -> str:
    if content.startswith(b"version https://git-lfs"):
        return "a Git LFS pointer, not an image: run `git lfs pull`"
    if content[:256].lstrip().startswith(b"<"):
        return "an HTML or XML page, not an image"
    if content[4:11] in (b"ftyphei", b"ftypmif"):
        return "a HEIC photo: convert it to JPEG"
    return "not an image in a known format"


def _decode_dicom(content: bytes) -> Image.Image:
    pydicom = import_extra("pydicom", "dicom")
    header = pydicom.dcmread(BytesIO(content), stop_before_pixels=True)
    _check_size(header.Columns, header.Rows)
    pixels = pydicom.pixels.pixel_array(BytesIO(content), index=0)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return picture(pydicom.pixels.apply_color_lut(pixels, header))
    if pixels.ndim == 3:
        return picture(pixels)
    values = pydicom.pixels.apply_modality_lut(pixels, header).astype(np.float32)
    if header.get("VOILUTSequence"):
        values = pydicom.pixels.apply_voi_lut(values.astype(np.int64), header).astype(np.float32)
        black, white = 0.0, 2.0 ** header.VOILUTSequence[0].LUTDescriptor[2] - 1
    elif header.get("WindowWidth") and header.get("WindowCenter") is not None:
        # The first of the stored windows, by the linear function of DICOM PS3.3 C.11.2.1.2.
        centre, width = (float(np.ravel(v)[0]) for v in (header.WindowCenter, header.WindowWidth))
        black, white = centre - width / 2, centre + width / 2 - 1
    else:
        black, white = float(values.min()), float(values.max())
    inverted = header.PhotometricInterpretation == "MONOCHROME1"
    return picture(values, (white, black) if inverted else (black, white))
