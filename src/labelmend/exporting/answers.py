"""What people answered in Label Studio, from its JSON or JSON-MIN export, as decisions."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from labelmend.decisions import Action, Decisions
from labelmend.errors import InputError, some
from labelmend.exporting.label_studio import DIGEST, ID, LABEL, REMOVE
from labelmend.progress import log
from labelmend.run_folder import RunFolder

_AUTHOR = "label-studio"
_REMOVED = -2
"""Among class indices: the answer that removes the image."""


@dataclass(frozen=True)
class Imported:
    recorded: int
    known: int
    """Answers that were decisions already."""
    left_out: dict[str, str]
    """Why, for each id whose answer was not recorded."""


def record_answers(folder: RunFolder, file: Path, *, replace: bool) -> Imported:
    answers, decisions = _read_answers(file), Decisions(folder, author=_AUTHOR)
    standing, identities = decisions.standing, decisions.identities
    standing.classes.require(answers["label"].dropna().unique())
    answers["code"] = standing.classes.codes(answers["label"])
    answers["code"] = answers["code"].mask(answers["label"].isna(), _REMOVED)
    rows = pd.DataFrame({"id": identities.ids, "given": identities.given, "now": standing.labels})
    rows = rows.assign(
        digest_now=identities.all_digests,
        now=rows["now"].mask(standing.removed, _REMOVED),
        elsewhere=standing.decided & (decisions.table()["author"] != _AUTHOR),
    )
    # A row number alone does not show that a task is about this data.
    keys = ["id", "given"] if identities.numbered else ["id"]
    found = answers.merge(rows.reset_index(names="row"), on=keys)
    strangers = answers["id"][~answers["id"].isin(found["id"])].unique()
    if found.empty or (identities.numbered and len(strangers)):
        raise InputError(
            f"This run has no task {some(strangers)}. Give the run that they came from."
        )

    compared = (found["digest"] != "") & found["digest_now"].notna()
    other_image = compared & (found["digest"] != found["digest_now"])
    replaced = found["id"][other_image].unique()
    found = found[~other_image].drop_duplicates(["row", "code"])
    disputed = found["row"].duplicated(keep=False)
    known = ~disputed & (found["code"] == found["now"])
    overruled = ~disputed & ~known & found["elsewhere"] & (not replace)
    causes = {
        "the run has no such image": strangers,
        "the run has another picture under that id": replaced,
        "the answers disagree; mark one as ground truth": found["id"][disputed].unique(),
        "review decided otherwise; --replace overrules it": found["id"][overruled].unique(),
    }
    new = found[~(disputed | known | overruled)]
    choices = new["label"].astype(object).fillna(Action.REMOVE)
    decisions.record(dict(zip(new["row"].tolist(), choices, strict=True)))
    for cause, ids in causes.items():
        if len(ids):
            log.warning(f"Left out {len(ids):,} ({some(ids)}), as {cause}.")
    left_out = {id_: cause for cause, ids in causes.items() for id_ in ids}
    return Imported(len(new), int(known.sum()), left_out)


def _read_answers(file: Path) -> pd.DataFrame:
    """`id`, `given`, `digest` and `label` for each choice that was made. A removal has no label."""
    try:
        tasks = json.loads(file.read_bytes())
        answers = [
            a for task in ([tasks] if isinstance(tasks, dict) else tasks) for a in _answers(task)
        ]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{file} is not a Label Studio export of labelmend's tasks ({error!r:.120}). Import "
            "the tasks of `labelmend export --format label-studio` there, and export them as JSON."
        ) from error
    if not answers:
        raise InputError(f"{file} holds no answers. Submit some in Label Studio, and export again.")
    return pd.DataFrame(answers, columns=["id", "given", "digest", "label"], dtype="str")


def _answers(task: dict[str, Any]) -> Iterator[tuple[str, str, str, str | None]]:
    data = task.get("data", task)
    about = str(data[ID]), str(data.get("given_label")), str(data.get(DIGEST) or "")
    for controls in _annotations(task) if "data" in task else [task]:
        if _choices(controls.get(REMOVE)):
            yield *about, None
        else:
            yield from ((*about, label) for label in _choices(controls.get(LABEL)))


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Each annotation's values by their control. Predictions, drafts and skips are no answers."""
    submitted = [each for each in task.get("annotations", []) if not each.get("was_cancelled")]
    counted = [each for each in submitted if each.get("ground_truth")] or submitted
    return [{r.get("from_name"): r.get("value") for r in each["result"]} for each in counted]


def _choices(value: Any) -> list[str]:
    """JSON-MIN writes a single choice bare, and several as the full export does."""
    if not value:
        return []
    return [value] if isinstance(value, str) else [str(choice) for choice in value["choices"]]
