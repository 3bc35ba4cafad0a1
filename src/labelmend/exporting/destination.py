"""Putting an export in place: whole or not at all, and never over anything of the user's."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from labelmend.errors import InputError
from labelmend.exporting.origin import data_path
from labelmend.files import flush
from labelmend.run_folder import MARKER, RunFolder


class Destination:
    """The path that the user named.

    The run keeps a hash of each single file that it exported. Only such a file, unchanged, is
    ever replaced.
    """

    def __init__(self, out: str | Path, run: RunFolder, *, is_folder: bool) -> None:
        self.path = Path(out).expanduser().resolve()
        self._receipts = run.path / ".exported"
        self._refuse_source(data_path(run))
        self._refuse_occupied(self.path, is_folder)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield a path to write to. It and its siblings are moved out when the block has ended.

        The draft's place follows from the destination, so what a killed export left behind is
        cleared by the next one.
        """
        workshop = self.path.with_name(f".draft-{self.path.name}")
        workshop.mkdir(parents=True, exist_ok=True)
        lock, content = FileLock(workshop / "lock", timeout=0), workshop / "content"
        try:
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another export is writing to {self.path}. Wait for it, or give another --out."
            ) from None
        try:
            shutil.rmtree(content, ignore_errors=True)
            content.mkdir()
            yield content / self.path.name
            self._move_out(content)
        finally:
            shutil.rmtree(content, ignore_errors=True)
            lock.release()
            with suppress(OSError):
                (workshop / "lock").unlink(missing_ok=True)
                workshop.rmdir()

    def _move_out(self, content: Path) -> None:
        # The export itself goes last: once it is there, so is its change log.
        entries = sorted(content.iterdir(), key=lambda entry: entry.name == self.path.name)
        for entry in entries:
            self._refuse_occupied(self.path.with_name(entry.name), entry.is_dir())
        for file in filter(Path.is_file, entries):
            flush(file)
            # A run that cannot be written to can still be exported.
            with suppress(OSError):
                self._receipts.mkdir(exist_ok=True)
                self._receipt(file).touch()
        for entry in entries:
            target = self.path.with_name(entry.name)
            if target.is_dir():
                target.rmdir()
            entry.replace(target)

    def _refuse_source(self, source: Path | None) -> None:
        if source is None or not self.path.is_relative_to(data := source.resolve()):
            return
        # Readers skip a run folder that lies inside the data, with all that it holds.
        between = [parent for parent in self.path.parents if parent.is_relative_to(data)]
        if not any((parent / MARKER).exists() for parent in between):
            raise InputError(
                f"Exporting to {self.path} would change the data. Give an --out outside {data}."
            )

    def _refuse_occupied(self, target: Path, is_folder: bool) -> None:
        if not target.exists():
            return
        if is_folder and target.is_dir() and target != Path.cwd() and not any(target.iterdir()):
            return
        if is_folder or not target.is_file():
            kind = "folder" if is_folder else "file"
            raise InputError(f"{target} exists, and is never overwritten. Give --out a new {kind}.")
        if target.stat().st_size and not self._receipt(target).exists():
            raise InputError(
                f"{target} exists, and is not an unedited export of this run. "
                "Give --out a new file."
            )

    def _receipt(self, file: Path) -> Path:
        with file.open("rb") as content:
            return self._receipts / hashlib.file_digest(content, "sha256").hexdigest()
