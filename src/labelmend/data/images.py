"""Random access to images in memory and in files."""

import os
import stat
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from PIL.Image import Image
from xxhash import xxh3_128_digest

from labelmend.data.decode import SUFFIXES, decode, suffix_of, upright
from labelmend.data.limits import MAX_IMAGE_BYTES
from labelmend.data.pixels import Span, is_picture, picture, value_span
from labelmend.dataset import Images, Ints
from labelmend.errors import InputError, UnreadableImage
from labelmend.progress import log

LOADER_ERRORS = (OSError, SyntaxError)
"""What Pillow raises on a bad file, inside a user's own dataset."""


class ContentImages(Images):
    """Images whose rows are either the bytes of an image file or a decoded picture."""

    @abstractmethod
    def content(self, row: int) -> bytes | Image: ...

    def open(self, row: int, at_least: int | None = None) -> Image:
        content = self.content(row)
        return decode(content, at_least) if isinstance(content, bytes) else content

    def digest(self, row: int) -> bytes:
        content = self.content(row)
        if isinstance(content, bytes):
            return xxh3_128_digest(content)
        return xxh3_128_digest(content.tobytes(), seed=content.width)

    def encoded(self, row: int) -> tuple[bytes, str]:
        content, path = self.content(row), self.path(row)
        if isinstance(content, bytes):
            named = path is not None and path.suffix.lower() in SUFFIXES
            return content, path.suffix if path and named else suffix_of(content)
        file = BytesIO()
        content.save(file, "PNG", compress_level=1)
        return file.getvalue(), ".png"


class ArrayImages(ContentImages):
    """An array of shape (N, H, W), (N, H, W, C) or (N, C, H, W), on any usual scale."""

    def __init__(self, array: NDArray[Any], span: Span | None = None) -> None:
        if array.dtype.kind not in "biuf" or not is_picture(array.shape[1:]) or not len(array):
            raise InputError(
                f"An array of {array.dtype} with shape {array.shape} holds no images. Give numbers "
                "of shape (N, H, W), (N, H, W, C) or (N, C, H, W), with 1, 3 or 4 channels."
            )
        self.array = array
        self.span = span or value_span(array)

    def __len__(self) -> int:
        return len(self.array)

    def content(self, row: int) -> Image:
        return picture(self.array[row], self.span)


class ObjectImages(ContentImages):
    """What `fetch(row)` gives: a PIL image, an array, a tensor, a path or a file's bytes."""

    def __init__(self, fetch: Callable[[int], Any], length: int) -> None:
        self._fetch, self._length = fetch, length
        self._span = self._sampled_span()

    def __len__(self) -> int:
        return self._length

    def content(self, row: int) -> bytes | Image:
        try:
            return _as_content(self._fetch(int(row)), self._span)
        except LOADER_ERRORS as error:
            raise UnreadableImage(str(error)) from error

    def _sampled_span(self) -> Span | None:
        """One scale for all arrays, since a single one does not reveal it."""
        arrays = []
        for row in range(0, self._length, self._length // 32 + 1):
            with suppress(*LOADER_ERRORS):
                image = self._fetch(row)
                if image is None:
                    continue
                is_array = hasattr(image, "ndim") or isinstance(image, list)
                if not is_array or as_array(image).dtype == np.uint8:
                    return None
                arrays.append(as_array(image))
        arrays = [array for array in arrays if array.dtype.kind in "biuf" and array.size]
        span = value_span(*arrays) if arrays else None
        if span and span[0] < 0:
            log.warning("The images seem normalised. Their colours are exact only without that.")
        return span


class DiskImages(ContentImages):
    """Images in files under `root`. `index` says where each row's is, and is all there is to save.

    Its column `file` is a path from `root`. Each subclass names the further columns that it needs.
    """

    def __init__(self, root: Path, index: pa.Table) -> None:
        self.root, self.index = root, index.combine_chunks()
        self._columns = dict(zip(index.column_names, self.index.columns, strict=True))

    def __len__(self) -> int:
        return len(self.index)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.root, self.index.take(rows))

    def _at(self, row: int, column: str) -> Any:
        return self._columns[column][int(row)].as_py()


class FileImages(DiskImages):
    """A file a row."""

    def path(self, row: int) -> Path | None:
        file = self._at(row, "file")
        return self.root / file if file else None

    def content(self, row: int) -> bytes:
        path = self.path(row)
        if path is None:
            raise UnreadableImage("the row names no image")
        return read_file(path)


class PackedImages(DiskImages):
    """Image files that lie in larger files, such as tar shards, at `offset` with `size`."""

    def content(self, row: int) -> bytes:
        path = self.root / self._at(row, "file")
        return read_file(path, self._at(row, "offset"), self._at(row, "size"))


def read_file(path: Path, offset: int = 0, size: int | None = None) -> bytes:
    """The bytes of one image, or `UnreadableImage`."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage("not a file")
        size = status.st_size if size is None else size
        if size > MAX_IMAGE_BYTES:
            raise UnreadableImage(f"the file is larger than {MAX_IMAGE_BYTES >> 30} GiB")
        with path.open("rb") as file:
            file.seek(offset)
            return file.read(size)
    except FileNotFoundError:
        raise UnreadableImage("the file is missing") from None
    except (OSError, ValueError) as error:
        raise UnreadableImage(getattr(error, "strerror", None) or str(error)) from error


def as_array(values: Any) -> NDArray[Any]:
    """An array from anything like one, a tensor on any device included."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        values = values.float() if values.is_floating_point() else values
    return np.asarray(values)


def _as_content(image: Any, span: Span | None) -> bytes | Image:
    if isinstance(image, dict):  # Hugging Face's undecoded image.
        image = image.get("bytes") or image.get("path")
    if image is None:
        raise UnreadableImage("the row holds no image")
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        return read_file(Path(image))
    return upright(image.copy()) if isinstance(image, Image) else picture(as_array(image), span)
