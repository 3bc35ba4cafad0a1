"""The JSON requests of the page. A change is answered only once it is on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from flask import Blueprint, abort, request
from pydantic import BaseModel, Field, model_validator

from labelmend.decisions import Action, Conflict
from labelmend.decisions.ledger import Choice
from labelmend.reviewing import spot_check
from labelmend.reviewing.desk import Desk, OpenRun
from labelmend.reviewing.queue import MOST_CARDS, Selection

EXAMPLES, NEIGHBOURS = 6, 12
Json = dict[str, Any]
Body = TypeVar("Body", bound=BaseModel)
Number = Annotated[int, Field(ge=0, le=2**40)]


class Said(BaseModel):
    action: Literal["label", "remove", "skip", "withdraw"]
    label: str | None = None

    @model_validator(mode="after")
    def _label_goes_with_its_action(self) -> Self:
        if (self.action == "label") != (self.label is not None):
            raise ValueError("a label goes with the action 'label', and with no other")
        return self

    @property
    def choice(self) -> Choice:
        return Action(self.action) if self.label is None else self.label


class RowChoice(Said):
    row: Number
    version: Number


class Choices(BaseModel):
    choices: list[RowChoice] = Field(min_length=1, max_length=MOST_CARDS)


class Answer(Said):
    action: Literal["label", "remove", "skip"]
    entry: Number


class ClassEdit(BaseModel):
    name: str
    into: str | None = None


class Confusion(BaseModel):
    given: str | None = None
    other: str
    limit: int = Field(ge=1, le=MOST_CARDS)


class Sample(BaseModel):
    size: int = Field(ge=1, le=2000)


def reading(desk: Desk) -> Blueprint:
    routes = Blueprint("reading", __name__, url_prefix="/api")
    routes.add_url_rule("/state", view_func=desk.state)

    @routes.get("/queue")
    def queue() -> Json:
        with _same_rows(desk) as run:
            return run.queue.page(Selection.model_validate(request.args.to_dict()))

    @routes.get("/confusions")
    def confusions() -> Json:
        with _same_rows(desk) as run:
            return {"confusions": run.queue.confusions()}

    @routes.get("/confused")
    def confused() -> Json:
        pair = Confusion.model_validate(request.args.to_dict())
        with _same_rows(desk) as run:
            return {"cards": run.queue.confused(pair.given, pair.other, pair.limit)}

    @routes.get("/neighbours/<int:row>")
    def neighbours(row: int) -> Json:
        with _same_rows(desk) as run:
            if row >= len(run.queue.rows):
                abort(404, "The run has no such row.")
        rows = run.likeness.neighbours(row, NEIGHBOURS)
        with _same_rows(desk) as run:
            return {"cards": run.queue.cards(rows)}

    @routes.get("/examples")
    def examples() -> Json:
        """One more than the page shows, since the image under review may be among them."""
        with _same_rows(desk) as run:
            code = run.decisions.standing.classes.code(request.args["label"])
            typical = run.likeness.examples(code, 3 * EXAMPLES)
            return {"cards": run.queue.examples(code, typical, EXAMPLES + 1)}

    @routes.get("/spot")
    def spot() -> Json:
        with _same_rows(desk) as run:
            return spot_check.progress(run.decisions)

    return routes


def writing(desk: Desk, seed: int | None) -> Blueprint:
    routes = Blueprint("writing", __name__, url_prefix="/api")

    def saved(rows: Any = (), **more: Any) -> Json:
        with desk.current() as run:
            cards = run.queue.cards(np.array(rows, np.int64)[:MOST_CARDS])
            return {"cards": cards, "state": desk.state()} | more

    @routes.post("/decide")
    def decide() -> Json | tuple[Json, int]:
        said = _body(Choices).choices
        seen = {one.row: one.version for one in said}
        with _same_rows(desk) as run:
            try:
                run.decisions.record({one.row: one.choice for one in said}, seen=seen)
            except Conflict as conflict:
                return saved(list(seen), error=str(conflict)), 409
            return saved(list(seen))

    @routes.post("/undo")
    def undo() -> Json:
        with _same_rows(desk) as run:
            rows = run.decisions.undo()
            return saved(undone=False) if rows is None else saved(rows, undone=True)

    @routes.post("/classes")
    def classes() -> Json:
        edit = _body(ClassEdit)
        with _same_rows(desk) as run:
            if edit.into is None:
                run.decisions.add_class(edit.name)
            else:
                run.decisions.merge(edit.name, edit.into)
            return saved()

    @routes.post("/separate")
    def separate() -> Json:
        with _same_rows(desk) as run:
            run.decisions.separate(_body(ClassEdit).name)
            return saved()

    @routes.post("/update")
    def update() -> Json:
        desk.start_update()
        return saved()

    @routes.post("/spot/deal")
    def deal() -> Json:
        with _same_rows(desk) as run:
            spot_check.deal(run.decisions, run.queue, _body(Sample).size, seed)
            return saved()

    @routes.post("/spot/answer")
    def answer() -> Json:
        said = _body(Answer)
        with _same_rows(desk) as run:
            spot_check.answer(run.decisions, said.entry, said.choice)
            return saved()

    @routes.post("/spot/give-up")
    def give_up() -> Json:
        with _same_rows(desk) as run:
            spot_check.give_up(run.decisions)
            return saved()

    return routes


@contextmanager
def _same_rows(desk: Desk) -> Iterator[OpenRun]:
    """Hold the run, if its row numbers still mean what they mean to the page that asks."""
    with desk.current() as run:
        if request.headers.get("X-Edition") != run.edition:
            abort(412, "The run was made again with other images.")
        run.decisions.author = f"page {request.headers.get('X-Tab', '')[:40]}"
        yield run


def _body(model: type[Body]) -> Body:
    return model.model_validate_json(request.get_data())
