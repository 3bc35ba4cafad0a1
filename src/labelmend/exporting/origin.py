"""Where a run's data is now."""

from pathlib import Path

from labelmend.data.stored import open_images
from labelmend.exporting.image_files import lie_outside
from labelmend.run_folder import RunFolder


def data_path(run: RunFolder) -> Path | None:
    """The path that was the run's `DATA`, or its new place if it was moved along with the run."""
    if (recorded := run.summary()["data"].get("path")) is None:
        return None
    path = Path(recorded)
    if path.exists() or not lie_outside(images := open_images(run), run):
        return path
    # The images are found again from the run. The data is their folder, or a file near them.
    if not path.suffix or path.name == images.root.name:
        return images.root
    near = (folder / path.name for folder in (images.root, images.root.parent))
    return next(filter(Path.is_file, near), path)
