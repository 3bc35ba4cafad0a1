"""Small pictures that live inside the page, decoded on threads while the rest is worked out."""

import base64
import io
from concurrent.futures import Executor, Future

from labelmend.dataset import Images
from labelmend.errors import UnreadableImage

SIDE = 192
"""With the galleries' fixed sizes, this keeps the page under 20 MB even for pictures of noise."""

_LOSSLESS_SIDE = 48


class Thumbnails:
    def __init__(self, images: Images | None, threads: Executor) -> None:
        self._images, self._threads = images, threads
        self._requested: dict[int, Future[str | None]] = {}

    def request(self, row: int) -> Future[str | None]:
        """The row's picture as a data URL, or None if there is none to show."""
        if row not in self._requested:
            self._requested[row] = self._threads.submit(self._encode, row)
        return self._requested[row]

    def _encode(self, row: int) -> str | None:
        if self._images is None:
            return None
        try:
            picture = self._images.open(row, at_least=SIDE).copy()
        except UnreadableImage:
            return None
        picture.thumbnail((SIDE, SIDE))
        # Metadata stays behind: it can be large, and can name a patient or a place.
        picture.info.clear()
        # A tiny picture is shown enlarged, and JPEG's blocks would be too.
        kind = "png" if max(picture.size) <= _LOSSLESS_SIDE else "jpeg"
        content = io.BytesIO()
        picture.save(content, kind, quality=80)
        return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
