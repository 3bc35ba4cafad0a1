import io
import struct
import zlib

import numpy as np
import pydicom
import pytest
from made_data import png
from PIL import Image

from labelmend.data.decode import decode
from labelmend.data.read import read_images
from labelmend.errors import UnreadableImage

RAMP = np.arange(256, dtype=np.uint8).reshape(8, 32)


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def grey(content):
    return np.asarray(decode(content))[..., 0].astype(int)


@pytest.mark.parametrize(
    ("pixels", "format"),
    [
        (RAMP.astype(np.uint16) * 257, "PNG"),
        ((RAMP.astype(np.uint16) * 257).astype(">u2"), "TIFF"),
        (RAMP.astype(np.uint16) * 16, "PNG"),
        (RAMP.astype(np.int32) * 257, "TIFF"),
        (RAMP.astype(np.float32) / 255, "TIFF"),
    ],
)
def test_deep_greys_keep_their_shades(pixels, format):
    assert np.abs(grey(saved(Image.fromarray(pixels), format)) - RAMP).max() <= 1


def test_colour_modes_and_transparency():
    red = Image.new("RGB", (8, 8), "red")
    assert decode(saved(red.convert("P"))).getpixel((0, 0)) == (255, 0, 0)
    assert np.allclose(decode(saved(red.convert("CMYK"), "JPEG")), red, atol=2)
    assert decode(saved(Image.new("RGBA", (2, 2), (0, 0, 0, 0)))).getpixel((0, 0)) == (255,) * 3
    assert decode(saved(Image.new("LA", (2, 2), (0, 51)))).getpixel((0, 0)) == (204,) * 3
    assert decode(saved(Image.new("P", (2, 2)), transparency=0)).getpixel((0, 0)) == (255,) * 3


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
@pytest.mark.parametrize(
    ("orientation", "stored"), [(2, np.fliplr(RAMP)), (3, RAMP[::-1, ::-1]), (6, np.rot90(RAMP))]
)
def test_pictures_stand_upright(orientation, stored, format):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert np.array_equal(grey(saved(Image.fromarray(stored), format, exif=exif)), RAMP)


def test_a_large_jpeg_is_reduced_but_not_below_the_size_asked_for():
    content = saved(Image.new("RGB", (1600, 800)), "JPEG")
    assert (decode(content, 150).size, decode(content).size) == ((400, 200), (1600, 800))


def png_claiming(side):
    header = b"IHDR" + struct.pack(">II", side, side) + png(0)[24:29]
    return png(0)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(0)[33:]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><p>Not found", "HTML"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "known format"),
        (saved(Image.effect_noise((64, 64), 50), "JPEG")[:1000], "truncated"),
        (png_claiming(13_100), "pixels"),
        (png_claiming(100_000), "pixels"),
    ],
    ids=range(7),
)
def test_what_is_no_picture_gives_its_cause(content, cause):
    with pytest.raises(UnreadableImage, match=cause):
        decode(content)


def dicom(values, interpretation="MONOCHROME2", **tags):
    scan = pydicom.Dataset()
    scan.SOPClassUID, scan.SOPInstanceUID = pydicom.uid.CTImageStorage, "1.2.3"
    scan.set_pixel_data(np.array([values], np.uint16), interpretation, 12)
    scan.update(tags)
    file = io.BytesIO()
    scan.save_as(file, enforce_file_format=True)
    return file.getvalue()


def test_dicom_is_rescaled_windowed_and_inverted(tmp_path):
    # After rescaling: -1000, 0, 100, 255 and 1000, in a window from 0 to 255.
    values = [0, 1000, 1100, 1255, 2000]
    tags = {"RescaleSlope": 1, "RescaleIntercept": -1000}
    tags |= {"WindowCenter": [128, 0], "WindowWidth": [256, 9]}
    assert grey(dicom(values, **tags)).tolist() == [[0, 0, 100, 255, 255]]
    assert grey(dicom(values, "MONOCHROME1", **tags)).tolist() == [[255, 255, 155, 0, 0]]
    (tmp_path / "IM0001").write_bytes(dicom([100, 120, 200]))
    assert np.asarray(read_images(tmp_path)[1].open(0))[0, :, 0].tolist() == [0, 51, 255]
