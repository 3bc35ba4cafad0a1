"""The run under review, kept in step with its folder for every request."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from labelmend.data.images import ArrayImages
from labelmend.data.stored import open_images
from labelmend.dataset import Images
from labelmend.decisions import Decisions
from labelmend.decisions.identity import fingerprint
from labelmend.errors import InputError
from labelmend.progress import log
from labelmend.reviewing.likeness import Embeddings, Likeness
from labelmend.reviewing.queue import Queue
from labelmend.run_folder import RunFolder

Update = Callable[[RunFolder], object]
"""Judges a run's rows again with its decisions, and replaces its results."""


class OpenRun:
    """One version of a run's results, with the decisions that stand on it."""

    def __init__(self, folder: RunFolder, embeddings: Embeddings) -> None:
        self._folder, self._embeddings, self.stamp = folder, embeddings, _stamp(folder)
        self.decisions = Decisions(folder)
        self.queue = Queue(folder.rows())
        self.notes: list[str] = folder.summary()["notes"]
        images = open_images(folder)
        self.has_images = images is not None
        self._images = None if isinstance(images, ArrayImages) else images
        rows = self.decisions.identities
        self.edition = "".join(
            fingerprint(texts)[:8] for texts in (rows.ids, rows.given, rows.all_digests)
        )
        """Changes whenever a row number may have come to mean another image."""
        self._classes: object = None
        self.catch_up()

    def images(self) -> Images | None:
        """The run's own pixels are mapped anew each time, so that on Windows a rerun can go on."""
        mapped = self.has_images and self._images is None
        return open_images(self._folder) if mapped else self._images

    def catch_up(self) -> None:
        standing = self.decisions.refresh()
        self.queue.follow(standing)
        if standing.classes is not self._classes:
            self._classes = standing.classes
            self.likeness = Likeness(self._embeddings, self.queue)


class Desk:
    def __init__(self, folder: RunFolder, update: Update | None = None) -> None:
        self._folder, self._update = folder, update
        self._embeddings = Embeddings(folder)
        self._lock = threading.RLock()
        self._updating: threading.Thread | None = None
        self._update_error: str | None = None
        self.run = self._load()

    @contextmanager
    def current(self) -> Iterator[OpenRun]:
        """Hold the run, with whatever a rerun or another process has changed taken up."""
        with self._lock:
            if _stamp(self._folder) != self.run.stamp:
                self.run = self._load()
            self.run.catch_up()
            yield self.run

    def state(self) -> dict[str, Any]:
        # Read first, so that a finished update is never reported beside the results before it.
        updating = self._updating is not None and self._updating.is_alive()
        with self.current() as run:
            standing = run.decisions.standing
            return run.queue.counts() | {
                "name": self._folder.path.name,
                "edition": run.edition,
                "ranking": str(run.stamp),
                "revision": run.decisions.revision,
                "merges": [[str(old), str(new)] for old, new in standing.classes.merges.items()],
                "notes": run.notes,
                "setAside": len(standing.set_aside()),
                "hasImages": run.has_images,
                "canUpdate": self._update is not None,
                "updating": updating,
                "updateError": self._update_error,
            }

    def start_update(self) -> None:
        """Update in the background, unless that is under way. Reviewing can go on meanwhile."""
        with self._lock:
            if self._update and not (self._updating and self._updating.is_alive()):
                self._update_error = None
                self._updating = threading.Thread(
                    target=self._run_update, args=[self._update], daemon=True
                )
                self._updating.start()

    def _run_update(self, update: Update) -> None:
        try:
            with self._embeddings.released():
                update(self._folder)
        except (InputError, OSError) as error:
            self._update_error = str(error)
        except Exception as error:
            log.warning(f"The update failed: {error!r}", exc_info=True)
            self._update_error = repr(error)

    def _load(self) -> OpenRun:
        """Read the results, again if a rerun replaced some of them meanwhile."""
        while True:
            run = OpenRun(RunFolder.finished(self._folder.path), self._embeddings)
            if _stamp(RunFolder.finished(self._folder.path)) == run.stamp:
                return run


def _stamp(folder: RunFolder) -> tuple[int, int]:
    """The summary is the last file that a rerun replaces."""
    status = folder.summary_json.stat()
    return status.st_mtime_ns, status.st_ino
