"""From what the pointer and the keys do outside the forms to edits."""

from collections.abc import Callable, Hashable

import numpy as np
from nicegui import events, ui
from pydantic import BaseModel, ConfigDict

from airfoilgen.report.panels import POLAR_PLOTS
from airfoilgen.ui import edits, jobs
from airfoilgen.ui.board import Board
from airfoilgen.ui.session import Session, explain
from airfoilgen.ui.state import Change
from airfoilgen.ui.widgets import Complaint


class Move(BaseModel):
    """Of the pointer on a chart, in the units of its axes. `rise` is from where the drag began."""

    model_config = ConfigDict(allow_inf_nan=False)
    id: str
    chart: str
    handle: str | None
    x: float
    y: float
    rise: float
    is_held: bool


def edit_or_notify(session: Session, change: Change, gesture: Hashable = None) -> None:
    """For what has no field to complain beside."""
    try:
        session.edit(change, gesture)
    except Exception as error:
        message = explain(error)
        ui.notify(message[:1].upper() + message[1:], type="negative", multi_line=True, close_button=True)


class Gestures:
    """`complaint_of` gives the line in the form that belongs to one of the brief's points."""

    def __init__(self, session: Session, board: Board, complaint_of: Callable[[int], Complaint]) -> None:
        self._session, self._board, self._complaint_of = session, board, complaint_of
        self._last_place: tuple[str, float, float] | None = None
        board.on("drag", lambda event: self._drag(Move.model_validate(event.args)))
        board.on("action", lambda event: self._act(*event.args.split()))
        ui.keyboard(self._press, ignore=["input", "textarea"])

    def _edit(self, change: Change, gesture: Hashable = None) -> None:
        edit_or_notify(self._session, change, gesture)

    def _press(self, event: events.KeyEventArguments) -> None:
        key = event.key.name.lower()
        if event.action.keydown and (event.modifiers.ctrl or event.modifiers.meta) and key in ("y", "z"):
            if key == "y" or event.modifiers.shift:
                self._session.redo()
            else:
                self._session.undo()

    def _act(self, name: str, number: str = "0") -> None:
        index, verdict = int(number), self._session.state.verdict
        if name == "stop":
            self._session.amend(edits.stopped)
        elif name == "follow":
            self._edit(lambda state: edits.following(state, index))
        elif name == "choose":
            self._edit(lambda state: jobs.choosing(state, index))
        elif name == "advice" and verdict and index < len(verdict.advice):
            self._edit(lambda state: edits.with_point(state, verdict.advice[index].point))

    def _drag(self, move: Move) -> None:
        # Every move is answered, since the browser holds the next one back until then.
        self._session.touch()
        self._board.held = move.chart if move.is_held and move.handle else None
        before, (kind, *numbers) = self._session.history.before(move.id), (move.handle or move.chart).split()
        # A release repeats the last move.
        if self._last_place == (this := (move.id, move.x, move.y)):
            return
        self._last_place = this
        if kind == "grip":
            self._edit(lambda state: edits.with_grip_pulled(state, before, int(numbers[0]), move.rise), move.id)
        elif kind == "lift" and move.handle:
            index, end = int(numbers[0]), int(numbers[1]) if numbers[1:] else None
            with self._complaint_of(index).catching():
                self._session.edit(lambda state: edits.with_lift_moved(state, before, index, end, move.rise), move.id)
        elif kind in POLAR_PLOTS:
            alpha = self._board.scene.alpha_near(kind, move.x, move.y, self._session.state.xfoil_polar)
            self._edit(lambda state: edits.with_cursor(state, alpha), move.id)
        elif kind == "sweep" and before.collection:
            row = int(np.abs(before.collection.designs.table["value"].to_numpy() - move.x).argmin())
            self._edit(lambda state: jobs.choosing(state, row), move.id)
