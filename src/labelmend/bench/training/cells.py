"""A cell of a benchmark: one dataset, one kind of noise and one way to train."""

import json
from typing import Any, Literal, Self

import xxhash
from pydantic import BaseModel, ConfigDict, Field

Scale = Literal["smoke", "small", "paper"]
Noise = Literal[
    "none", "symmetric", "symmetric-all", "pairs", "instance-1", "instance-2", "instance-3", "file"
]


class Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    def but(self, **changes: Any) -> Self:
        return type(self)(**(dict(self) | changes))

    def key(self) -> str:
        """The same on every machine, and still the same once a field with a default is added."""
        text = json.dumps(self.model_dump(exclude_defaults=True), sort_keys=True)
        return xxhash.xxh3_64_hexdigest(text.encode())


class Problem(Description):
    """Rows and their noise. With a seed, it gives the same labels to every method."""

    dataset: str = Field(pattern=r"^[\w.-]+$")
    frozen: bool = False
    """Embeddings in place of pixels."""
    split: Literal["given", "image", "group"] = "given"
    """The data's own split, or 70/15/15 drawn by image or by group."""
    train_rows: int | None = Field(default=None, gt=1)
    held_out_rows: int | None = Field(default=None, gt=0)
    """The most rows of `val`, and of `test`."""
    imbalance: float = Field(default=1, ge=1)
    """Thin the training classes geometrically, the last by this factor."""
    trusted: float = Field(default=0, ge=0, le=1)
    noise: Noise = "none"
    rate: float = Field(default=0, ge=0, le=1)
    label_set: str | None = None
    """For the noise `file`. Training rows past its end are left out."""


class Cell(Description):
    problem: Problem
    settings: dict[str, Any]
    """As `labelmend.train` takes them."""
    trusted_only: bool = False
    """Leave out the other training rows."""
    curve: Literal["val", "test"] | None = None
    """The split to score after every epoch."""
    against_plain: bool = False
    """Time the engine beside the plain baseline, and score nothing."""

    def using(self, **settings: Any) -> "Cell":
        return self.but(settings=self.settings | settings)


SMOKE = Cell(
    problem=Problem(dataset="digits", train_rows=96, held_out_rows=60),
    settings={"encoder": "pixels", "image_size": 8, "pretrained": False, "epochs": 2},
)
ABOUT_SMOKE = "Each cell is a few steps on 96 of scikit-learn's digits. The figures mean nothing."
