"""A small run under review, and ways to talk to its server."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from made_runs import make_dataset
from reviewed_runs import PETS, Pictures, run_on

from labelmend.data.stored import save_images
from labelmend.reviewing.desk import Desk
from labelmend.reviewing.server import create_app

ROWS, FLAGGED = 60, 12


def pet_run(path, classes=PETS, *, gain=None, order=range(ROWS), **fields):
    """The first `FLAGGED` rows have the second class and belong to the first. Gain falls by row."""
    order = np.array(order)
    labels = np.where(order < FLAGGED, 1, order % len(classes))
    usual = {"images": Pictures(order), "ids": np.array([f"{n}.png" for n in order], object)}
    dataset = make_dataset(classes, labels, **usual | fields)
    gain = 1 - order / ROWS if gain is None else gain
    folder = run_on(path, dataset, np.where(order < FLAGGED, 0, labels), gain=gain)
    save_images(dataset.images, folder)
    return folder


class Tab:
    """Makes the page's requests, without a browser or a socket."""

    def __init__(self, folder, name="tab", update=None, **options):
        self.client = create_app(Desk(folder, update), "secret", 1, **options).test_client()
        state = self.client.get("/api/state?token=secret").json
        self.headers = {"X-Edition": state["edition"], "X-Tab": name}

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", query_string=query, headers=self.headers).json

    def post(self, path, **body):
        return self.client.post(f"/api/{path}", json=body, headers=self.headers)

    def decide(self, row, action="label", label=None, version=0):
        choice = {"row": row, "version": version, "action": action, "label": label}
        return self.post("decide", choices=[choice])

    def rows(self, **selection):
        return [card["row"] for card in self.get("queue", limit=500, **selection)["cards"]]


@contextmanager
def command(folder, port=0):
    """Run `labelmend review`. Yields the process and the link that it printed."""
    line = [sys.executable, "-m", "labelmend", "review", str(folder.path), "--port", str(port)]
    # A suite that was started in the background ignores Ctrl-C, and its children would too.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    server = subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)
    with server:
        try:
            yield server, server.stdout.readline().split()[-1]
        finally:
            server.kill()
