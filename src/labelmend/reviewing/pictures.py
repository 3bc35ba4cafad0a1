"""A run's images, by row number. Each is decoded and encoded anew, so no file is served as is."""

import io
from typing import Literal

from flask import Blueprint, Response, abort

from labelmend.errors import UnreadableImage
from labelmend.reviewing.desk import Desk

_SIDES = {"small": 256, "large": 1280, "full": 4096}
_LOSSLESS_PIXELS = 128 * 128


def pictures(desk: Desk) -> Blueprint:
    routes = Blueprint("pictures", __name__)

    @routes.get("/image/<edition>/<any(small, large, full):size>/<int:row>")
    def image(edition: str, size: Literal["small", "large", "full"], row: int) -> Response:
        run, side = desk.run, _SIDES[size]
        images = run.images()
        if edition != run.edition or images is None or row >= len(images):
            abort(404, "The run has no such image.")
        try:
            # `side` is for the longer side, and `at_least` holds for the shorter one too.
            picture = images.open(row, at_least=side * 5 // 8).copy()
        except UnreadableImage as error:
            abort(404, str(error))
        picture.thumbnail((side, side))
        # A tiny image is shown many times its size, and so would JPEG's blocks be.
        kind = "png" if picture.width * picture.height <= _LOSSLESS_PIXELS else "jpeg"
        content = io.BytesIO()
        picture.save(content, kind, quality=92, subsampling=0, compress_level=1)
        cache = {"Cache-Control": "private, max-age=3600"}
        return Response(content.getvalue(), mimetype=f"image/{kind}", headers=cache)

    return routes
