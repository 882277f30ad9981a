"""Asking for several designs at once: choices for one brief, a sweep of one of its numbers, or a family."""

from dataclasses import replace

import numpy as np

from airfoilgen.base.errors import InputError
from airfoilgen.design.sweeps import with_value
from airfoilgen.spec.brief import Brief
from airfoilgen.ui import edits, jobs, widgets
from airfoilgen.ui.board import slot
from airfoilgen.ui.drafts import dotted, value_at
from airfoilgen.ui.knobs import KNOBS, parse, text_of, tidy
from airfoilgen.ui.rows import Row, groups_of
from airfoilgen.ui.session import Session
from airfoilgen.ui.state import State
from airfoilgen.ui.widgets import Complaint, box

_TITLES = {"choices": "Designs", "sweep": "Values of the sweep", "family": "Stations"}
MOST_CHOICES, MOST_VALUES = 16, 60
# A sweep is first offered round the brief's value, by steps of this share of its slider.
_USUAL_VALUES, _USUAL_STEP = 9, 0.02


def _count(text: str, most: int) -> int:
    count = parse(text)
    if not isinstance(count, int) or not 2 <= count <= most:
        raise InputError(f"give a whole number from 2 to {most}, not {text_of(count)}")
    return count


class ExploreForm:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._rows: dict[str, Row] = {}
        self._brief_name = ""
        with box("results") as self._results:
            with box("title"):
                self._title = widgets.heading("")
                widgets.icon_button("close", "Put these designs away", self._put_away)
            slot("sweep", "sweep")
            slot("collection")

        widgets.heading("Several designs")
        with box("line"):
            self._count = widgets.text_field("How many", "4").on("keydown.enter", self._vary)
            widgets.button("Design them", self._vary)
        self._vary_complaint = Complaint(self._count)

        widgets.heading("Sweep")
        with box("line"):
            self._key = widgets.choice("Number to sweep", {}).on_value_change(self._offer_range)
        with box("line"):
            self._ends = [widgets.text_field(label) for label in ("From", "To")]
            self._steps = widgets.text_field("Values", str(_USUAL_VALUES))
            for field in (*self._ends, self._steps):
                field.on("keydown.enter", self._sweep)
            widgets.button("Sweep", self._sweep)
        self._sweep_complaint = Complaint()

        widgets.heading("Family")
        widgets.hint("Stations along a wing or a blade are designed together, so that they loft.")
        with box("actions"):
            widgets.button("Add a station", lambda: self._change_stations(True), "add")
            self._remover = widgets.button("Remove this station", lambda: self._change_stations(False))
            self._family_complaint = Complaint()

    def _put_away(self) -> None:
        self._session.edit(lambda state: replace(state, collection=None))

    def _vary(self) -> None:
        with self._vary_complaint.catching():
            if self._session.state.draft.is_family:
                raise InputError("a family has one design for each station")
            job = jobs.varying(_count(self._count.value, MOST_CHOICES))
            self._session.edit(lambda state: edits.with_search(state, job))

    def _offer_range(self) -> None:
        if row := self._rows.get(self._key.value):
            state, knob = self._session.state, KNOBS[row.name]
            value = value_at(state.draft.table, row.key)
            if isinstance(value, str):
                value = (state.verdict and state.verdict.cited(row)) or knob.usual
            middle, low, high = (knob.position(each) / knob.step for each in (value, knob.low, knob.high))
            length = (_USUAL_VALUES - 1) * max(round(_USUAL_STEP * (high - low)), 1)
            first = round(max(min(middle - length / 2, max(high, middle) - length), min(low, middle)))
            for field, end in zip(self._ends, (first, first + length), strict=True):
                field.value = text_of(knob.value(end * knob.step))

    def _sweep(self) -> None:
        with self._sweep_complaint.catching():
            (low, high), key = (float(parse(field.value)) for field in self._ends), self._key.value
            if low == high:
                raise InputError("give two different values to sweep between")
            values = [tidy(float(f"{v:.6g}")) for v in np.linspace(low, high, _count(self._steps.value, MOST_VALUES))]
            for value in values:
                with_value(Brief.read(self._session.state.draft.table), key, value)
            self._session.edit(lambda state: edits.with_search(state, jobs.sweeping(key, values)))

    def _change_stations(self, is_adding: bool) -> None:
        with self._family_complaint.catching():
            draft = self._session.state.draft
            draft = draft.with_station() if is_adding else draft.without_station()
            self._session.edit(lambda state: edits.with_draft(state, draft))

    def show(self, state: State) -> None:
        groups = groups_of(state.draft.table)
        self._rows = {dotted(row.key): row for group in groups for row in group.rows}
        labels = {dotted(row.key): f"{group.title}: {row.label}" for group in groups for row in group.rows}
        if labels != self._key.options:
            usual = "geometry.thickness.min" if "geometry.thickness.min" in labels else next(iter(labels))
            self._key.set_options(labels, value=self._key.value if self._key.value in labels else usual)
        if self._brief_name != state.draft.name:
            self._brief_name = state.draft.name
            self._offer_range()
        self._remover.enabled, self._results.visible = state.draft.is_family, state.collection is not None
        if state.collection:
            self._title.text = f"{_TITLES[state.collection.kind]}: {len(state.collection.shapes)}"
