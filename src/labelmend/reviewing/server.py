"""The review page's server, on loopback only."""

import logging
import mimetypes
import secrets
import socket
import threading
from contextlib import suppress
from typing import Any, Self

from flask import Flask, Response
from pydantic import ValidationError
from waitress import create_server, wasyncore
from werkzeug.exceptions import HTTPException

from labelmend.decisions import Conflict
from labelmend.errors import InputError
from labelmend.reviewing import routes
from labelmend.reviewing.desk import Desk, Update
from labelmend.reviewing.guard import protect
from labelmend.reviewing.pictures import pictures
from labelmend.run_folder import RunFolder

HOST = "127.0.0.1"
USUAL_PORT = 8473
"""Tried first, so that a tab left open can save to a restarted server."""


class ReviewServer:
    """Serves a run from a thread of its own until it is closed. `url` is the link to open."""

    def __init__(
        self,
        folder: RunFolder,
        *,
        port: int | None = None,
        update: Update | None = None,
        seed: int | None = None,
    ) -> None:
        desk, token = Desk(folder, update), secrets.token_urlsafe(24)
        listener = _listen(port)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{HOST}:{self.port}/?token={token}"
        # A grid asks for a screenful of images at once, and waitress would warn about each.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._channels: dict[int, Any] = {}
        self._server = create_server(
            create_app(desk, token, self.port, seed),
            map=self._channels,
            sockets=[listener],
            threads=6,
            max_request_body_size=2**20,
            ident="labelmend",
        )
        self._thread = threading.Thread(target=self._server.run, daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Block until Ctrl-C."""
        with suppress(KeyboardInterrupt):
            while self._thread.is_alive():
                self._thread.join(0.5)  # On Windows, Ctrl-C does not interrupt an endless wait.

    def close(self) -> None:
        if self._channels:
            self._server.task_dispatcher.shutdown()
            self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
            self._thread.join(5)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def create_app(desk: Desk, token: str, port: int, seed: int | None = None) -> Flask:
    # Some Windows registries call .js plain text, which browsers refuse to run as a module.
    mimetypes.add_type("text/javascript", ".js")
    app = Flask(__name__)
    protect(app, token, port)
    for blueprint in (routes.reading(desk), routes.writing(desk, seed), pictures(desk)):
        app.register_blueprint(blueprint)
    for kind in (HTTPException, ValidationError, InputError, OSError):
        app.register_error_handler(kind, _explain)

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    return app


def _explain(error: Exception) -> tuple[dict[str, Any], int]:
    match error:
        case HTTPException():
            return {"error": error.description}, error.code or 500
        case ValidationError():
            first = error.errors()[0]
            return {"error": f"{'.'.join(map(str, first['loc']))}: {first['msg']}"}, 400
        case InputError():
            return {"error": str(error)}, 409 if isinstance(error, Conflict) else 400
    return {"error": str(error)}, 503


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except (OSError, OverflowError) as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise InputError(f"Cannot use port {port}: {error}. Give another --port.") from error
