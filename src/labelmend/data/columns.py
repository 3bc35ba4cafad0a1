"""Which column of a table plays which role."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from labelmend.errors import InputError, some

HOME_COLUMN = "images_from"
"""A column that says what `--images` would: the folder or dataset that holds the images."""
CLEAN_COLUMN = "label_before_noise"
"""Where `corrupt` keeps the former labels: a name that is never taken for the label column."""

# Each role's usual names, as `plain` spells them. An earlier line wins over a later one, and two
# names of one line are ambiguous. The first name is the role itself.
_USUAL_NAMES = {
    "image": (
        "image",
        "path filepath imagepath imgpath relativepath",
        "filename file imagefile imagefilename imagename imgname fname img images",
        "imageid imgid isicid imageindex",
        "photo picture",
        "id",
    ),
    "label": (
        "label",
        "labels class classname category target dx diagnosis finelabel cls labelname",
        "givenlabel noisylabel classid labelid categoryid species breed classes y",
    ),
    "group": (
        "group",
        "groupid groups",
        "patientid patient",
        "subjectid",
        "caseid studyid",
        "lesionid lesion",
    ),
    "trusted": ("trusted", "istrusted verified isverified"),
    "split": ("split", "splits set subset partition datasplit", "isvalid"),
}


@dataclass(frozen=True)
class Columns:
    """A column's name for each role. In a request, None asks for the usual one and '' for none."""

    image: str | None = None
    label: str | None = None
    group: str | None = None
    trusted: str | None = None
    split: str | None = None

    def roles(self) -> dict[str, str]:
        return {role: name for role, name in asdict(self).items() if name}


def plain(name: object) -> str:
    """A header without its case, padding and punctuation."""
    return re.sub(r"[\W_]+", "", str(name)).casefold()


def find_columns(header: Iterable[str], asked: Columns) -> Columns:
    header = list(header)
    named = {role: _named(header, role, name) for role, name in asked.roles().items()}
    free = [name for name in header if name not in named.values()]
    usual = {role: usual_column(free, role) for role, name in asdict(asked).items() if name is None}
    return Columns(**named, **usual)


def usual_column(header: Iterable[str], role: str) -> str | None:
    """The one column that has a usual name for this role."""
    candidates = usual_columns(header, role)
    if len(candidates) > 1:
        raise InputError(
            f"The columns {some(candidates)} could each be the {role} column. "
            f"Choose one with --{role}-column, or rename the others."
        )
    return candidates[0] if candidates else None


def usual_columns(header: Iterable[str], role: str) -> list[str]:
    spelled = [(name, plain(name)) for name in header]
    if any(key == "x" for _, key in spelled):  # Beside an x, a y is a coordinate.
        spelled = [(name, key) for name, key in spelled if key != "y"]
    for line in _USUAL_NAMES[role]:
        if found := [name for name, key in spelled if key in line.split()]:
            return found
    return []


def count_roles(cells: Iterable[str], asked: Columns) -> int:
    """How many roles these cells would fill if they were the header."""
    cells = list(cells)
    keys = set(map(plain, cells))
    return sum(
        plain(name) in keys if name else bool(usual_columns(cells, role))
        for role, name in asdict(asked).items()
    )


def missing_column(header: Iterable[str], role: str) -> InputError:
    return InputError(
        f"No {role} column was found among {some(header, 12)}. "
        f"Name it with --{role}-column, or add a header row."
    )


def _named(header: list[str], role: str, name: str) -> str:
    found = [c for c in header if c == name] or [c for c in header if plain(c) == plain(name)]
    if len(found) != 1:
        raise InputError(
            f"--{role}-column {name!r} matches {len(found)} of the columns {some(header, 12)}. "
            "Give the name of exactly one."
        )
    return found[0]
