"""What every reader returns: a table as its owner wrote it, and the images of its rows."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from labelmend.data.columns import Columns
from labelmend.dataset import Images


@dataclass(frozen=True)
class Source:
    layout: str
    table: pd.DataFrame
    """Its index numbers the rows as their owner sees them, for messages."""
    columns: Columns
    images: Images | None = None
    """None until a table's paths have been looked up."""
    home: Path | None = None
    """The folder or the dataset in which the image column's cells are looked up."""
    typed: bool = True
    """False where every cell is text, so that `7` stands for a number."""
    files: list[Path] = field(default_factory=list)
    """The tables and containers that were read."""
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What the user should know about how the data was read."""
