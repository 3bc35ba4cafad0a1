"""The words that people use for splits, for yes and no, and for files that are not data."""

import re

SPLIT_WORDS = {
    **dict.fromkeys(["train", "training", "trn"], "train"),
    **dict.fromkeys(["val", "valid", "validation", "validate", "dev", "development"], "val"),
    **dict.fromkeys(["test", "testing", "tst", "eval", "evaluation", "holdout"], "test"),
}
TRUTH_WORDS = {
    **dict.fromkeys(["yes", "y", "true", "t", "1", "1.0", "x", "✓", "trusted", "verified"], True),
    **dict.fromkeys(["", "no", "n", "false", "f", "0", "0.0", "untrusted", "unverified"], False),
}
NO_GROUP_WORDS = frozenset({"", "na", "n/a", "#n/a", "nan", "none", "null"})
UNLABELLED_WORDS = frozenset({"unlabelled", "unlabeled"})
JUNK_NAMES = frozenset(
    {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "thumbs.db", "desktop.ini", "lost+found"}
)


def is_junk(name: str) -> bool:
    """Whether a system or a tool left this file or folder among the data."""
    return name.startswith(".") or name.lower() in JUNK_NAMES


def split_named_in(path: str) -> str | None:
    """The split in a name such as `data/train-00001.parquet`. The innermost name counts."""
    for name in reversed(path.lower().split("/")):
        splits = {SPLIT_WORDS.get(word) for word in re.findall("[a-z]+", name)} - {None}
        if len(splits) == 1:
            return splits.pop()
    return None
