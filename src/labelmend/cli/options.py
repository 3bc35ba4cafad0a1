"""The arguments and options that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[
    Path, Argument(metavar="DATA", help="A folder of class folders, a table or an .npz file.")
]
RunPath = Annotated[Path, Argument(metavar="RUN", help="The folder of an audit or a training run.")]
RunOut = Annotated[Path, Option("--out", metavar="RUN", help="The folder for the results.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The seed of every random choice.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:N or mps.")]

ImagesFolder = Annotated[
    Path | None,
    Option("--images", metavar="DIR", help="The folder, .npz or shards that a table points into."),
]
ImageColumn = Annotated[str | None, Option(help="The table's column of image paths.")]
LabelColumn = Annotated[str | None, Option(help="The table's column of labels.")]


@dataclass(frozen=True)
class Reading:
    """How to read DATA, under the names that `read_dataset` takes."""

    images: ImagesFolder = None
    image_column: ImageColumn = None
    label_column: LabelColumn = None
    group_column: Annotated[
        str | None, Option(help="The table's column of patients or other groups.")
    ] = None
    trusted_column: Annotated[
        str | None, Option(help="The table's column that marks verified labels.")
    ] = None
    split_column: Annotated[
        str | None, Option(help="The table's column of train, val and test.")
    ] = None
    layout: Annotated[
        str | None, Option(help="Read DATA as this layout, not the one recognised.")
    ] = None
