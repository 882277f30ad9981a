"""The small forms beside the brief's: the plots' flow, the shape, and the brief as text."""

from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import replace
from functools import partial
from typing import Any

from nicegui import ui

from airfoilgen.aero.point import FLOW_FIELDS
from airfoilgen.base.toml import parse_toml
from airfoilgen.ui import edits, widgets
from airfoilgen.ui.board import Board, slot
from airfoilgen.ui.drafts import Draft
from airfoilgen.ui.knobs import KNOBS, Value
from airfoilgen.ui.session import Session
from airfoilgen.ui.state import State
from airfoilgen.ui.widgets import Complaint, NumberRow, box

_LONGEST_TEXT = 100_000


class FlowForm:
    def __init__(self, session: Session, board: Board, ask_speed: Callable[[None], None]) -> None:
        self._session, self._board = session, board
        widgets.heading("The plots' flow")
        widgets.hint("It changes what you see, and not the brief. The buttons above the plots go back to a point's.")
        names = sorted(FLOW_FIELDS, key=list(KNOBS).index)
        self._rows = {name: NumberRow(KNOBS[name].label, KNOBS[name], partial(self._set, name)) for name in names}
        with box("actions"):
            widgets.button("From speed and chord", lambda: ask_speed(None), "speed")

    def _set(self, name: str, value: Value, gesture: Hashable) -> None:
        if name == "alpha":
            self._session.edit(lambda state: edits.with_cursor(state, value), gesture)
        else:
            self._session.edit(lambda state: edits.with_flow(state, **{name: value}), gesture)

    def show(self, state: State) -> None:
        cursor = round(float(self._board.scene.traces[-1].at["alpha"][0]), 2)
        for name, value in state.flow.at(cursor).as_dict().items():
            self._rows[name].show(value)


class ShapeForm:
    def __init__(self, session: Session) -> None:
        def set_reach(value: Value, gesture: Hashable) -> None:
            session.edit(lambda state: edits.with_reach(state, value), gesture)

        widgets.heading("Dragging")
        widgets.hint(
            "Drag a filled dot to bend the spine, and a hollow one to size its circle. The arrow keys move a dot that "
            "has the focus. The section stays valid, and Repair brings it back within the brief."
        )
        self._reach = NumberRow("reach", KNOBS["reach"], set_reach)
        widgets.heading("Measures")
        slot("measures")

    def show(self, state: State) -> None:
        self._reach.show(state.reach)


class TextForm:
    """What is typed and not yet applied is kept with the tab, so that a reload keeps it too."""

    def __init__(self, session: Session, kept: MutableMapping[str, Any]) -> None:
        self._session, self._kept = session, kept
        widgets.heading("The brief as TOML")
        self._text = ui.textarea(value=kept.get("typed", ""), on_change=lambda event: kept.update(typed=event.value))
        self._text.props(f"outlined autogrow spellcheck=false aria-label=TOML maxlength={_LONGEST_TEXT}")
        self._text.classes("toml").on("keydown.ctrl.enter", self._apply)
        with box("actions"):
            widgets.button("Apply", self._apply, is_main=True)
            self._complaint = Complaint(self._text)

    def _apply(self) -> None:
        with self._complaint.catching():
            draft = Draft.of(parse_toml(self._text.value, "the brief"))
            draft = replace(draft, current=min(self._session.state.draft.current, len(draft.stations) - 1))
            self._session.edit(lambda state: edits.with_draft(state, draft))

    def show(self, state: State) -> None:
        if self._kept.get("written") != (text := state.draft.toml()):
            self._kept["written"] = self._text.value = text
            self._complaint.say()
