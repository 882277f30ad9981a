"""One tab's page: its layout, and the way from each event to an edit."""

import asyncio
import time
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from nicegui import background_tasks, events, ui
from pydantic import BaseModel, ConfigDict

from airfoilgen.api.model import Model
from airfoilgen.report.panels import PLOTS, POLAR_PLOTS
from airfoilgen.ui import edits, jobs, widgets
from airfoilgen.ui.board import Board, slot
from airfoilgen.ui.brief_form import BriefForm
from airfoilgen.ui.download_dialog import DownloadDialog
from airfoilgen.ui.explore_form import ExploreForm
from airfoilgen.ui.open_dialog import OpenDialog
from airfoilgen.ui.session import Session, explain
from airfoilgen.ui.side_panels import FlowForm, ShapeForm, TextForm
from airfoilgen.ui.speed_dialog import SpeedDialog
from airfoilgen.ui.state import Change, History, State
from airfoilgen.ui.widgets import box

_TABS = ("Brief", "Flow", "Shape", "Explore", "TOML")


class Form(Protocol):
    def show(self, state: State) -> None: ...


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


class Page:
    """`kept` belongs to the browser's tab, and outlasts a reload. `flags` chose the model on the command line."""

    def __init__(self, model: Model, first: State, kept: MutableMapping[str, Any], flags: str) -> None:
        self._kept, self._client = kept, ui.context.client
        self._is_dirty, self._tasks = asyncio.Event(), list[asyncio.Task]()
        self._session = session = Session(model, kept.get("history") or History(first), self._is_dirty.set)
        self._board = Board(session)
        self._board.on("drag", lambda event: self._drag(Move.model_validate(event.args)))
        self._board.on("action", lambda event: self._act(*event.args.split()))
        ui.keyboard(self._press, ignore=["input", "textarea"])
        self._opener, self._downloads = OpenDialog(session), DownloadDialog(session, flags)
        self._title = ""
        self._last_move: tuple[str, float, float] | None = None
        with box("page"):
            self._header()
            self._side(SpeedDialog(session))
            with ui.element("div").classes("main"):
                with ui.element("div").classes("bar"):
                    slot("status", "status")
                    slot("activity", "activity")
                    slot("stop", "stop")
                slot("key", "key")
                with ui.element("div").classes("plots"):
                    for name in PLOTS:
                        slot(name, "polar" if name in POLAR_PLOTS else "")
                slot("readout", "readout")
            slot("findings", "findings").props("role=region aria-label=Findings tabindex=0")
        self._client.on_connect(self._start)
        self._client.on_disconnect(self._stop)
        self._start()

    def _header(self) -> None:
        session = self._session
        with box("header"):
            ui.label("AirfoilGen").classes("brand").props("role=heading aria-level=1")
            widgets.button("Open", self._opener.open, "folder_open")
            self._undo = widgets.icon_button("undo", "Undo", session.undo)
            self._redo = widgets.icon_button("redo", "Redo", session.redo)
            ui.space()
            widgets.button("Design", lambda: self._edit(edits.designed), "auto_awesome")
            widgets.button("Repair", lambda: self._edit(lambda now: edits.with_search(now, jobs.repairing())), "build")
            self._pin = widgets.button("Pin", lambda: self._edit(_with_pin_toggled), "push_pin")
            widgets.button("XFoil", lambda: self._edit(edits.with_xfoil), "fact_check")
            widgets.button("Download", self._downloads.open, "download", is_main=True)

    def _side(self, speed: SpeedDialog) -> None:
        session, board = self._session, self._board
        with box("side"):
            with ui.tabs().props("dense no-caps align=justify :breakpoint=0") as self._tabs:
                for name in _TABS:
                    ui.tab(name).props(":ripple=false")
            # Panels are hidden and not removed, since the board fills slots in them.
            self._panels = {name: ui.element("q-card-section").classes("box panel") for name in _TABS}
        with self._panels["Brief"]:
            self._brief = BriefForm(session, board, speed.ask)
        self._forms: dict[str, Form] = {"Brief": self._brief}
        with self._panels["Flow"]:
            self._forms["Flow"] = FlowForm(session, board, speed.ask)
        with self._panels["Shape"]:
            self._forms["Shape"] = ShapeForm(session)
        with self._panels["Explore"]:
            self._forms["Explore"] = ExploreForm(session)
        with self._panels["TOML"]:
            self._forms["TOML"] = TextForm(session, self._kept)
        self._tabs.value = self._kept.get("tab", _TABS[0])
        self._tabs.on_value_change(self._is_dirty.set)

    def _start(self) -> None:
        if not self._tasks:
            self._is_dirty.set()
            self._tasks = [background_tasks.create(work) for work in (self._session.work(), self._keep_showing())]

    def _stop(self) -> None:
        """The tab is closed or reloading. What is owed goes on when it is back."""
        while self._tasks:
            self._tasks.pop().cancel()

    async def _keep_showing(self) -> None:
        """Only the latest state is shown, with a rest after each in which newer events are taken in."""
        while True:
            await self._is_dirty.wait()
            self._is_dirty.clear()
            self._kept.update(history=self._session.history, tab=self._tabs.value)
            start = time.perf_counter()
            with self._client:
                try:
                    self._show(self._session.state)
                except Exception as error:
                    ui.notify(explain(error), type="negative")
            await asyncio.sleep((time.perf_counter() - start) / 2)

    def _show(self, state: State) -> None:
        history = self._session.history
        self._undo.enabled, self._redo.enabled = bool(history.past), bool(history.future)
        self._pin.text = "Unpin" if state.pinned else "Pin"
        if self._title != state.draft.name:
            self._title = state.draft.name
            ui.page_title(f"{self._title} · AirfoilGen")
        for name, panel in self._panels.items():
            panel.visible = name == self._tabs.value
        # The brief's form has slots for the board to fill, and the flow's form shows the board's cursor.
        self._brief.show(state)
        self._board.show()
        for form in {self._forms[self._tabs.value], self._downloads} - {self._brief}:
            form.show(state)

    def _edit(self, change: Change, gesture: str | None = None) -> None:
        """For what has no field to complain beside."""
        try:
            self._session.edit(change, gesture)
        except Exception as error:
            message = explain(error)
            ui.notify(message[:1].upper() + message[1:], type="negative", multi_line=True, close_button=True)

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
        self._is_dirty.set()
        self._board.held = move.chart if move.is_held and move.handle else None
        before, (kind, *numbers) = self._session.history.before(move.id), (move.handle or move.chart).split()
        # A release repeats the last move.
        if self._last_move == (this := (move.id, move.x, move.y)):
            return
        self._last_move = this
        if kind == "grip":
            self._edit(lambda state: edits.with_grip_pulled(state, before, int(numbers[0]), move.rise), move.id)
        elif kind == "lift" and move.handle:
            index, end = int(numbers[0]), int(numbers[1]) if numbers[1:] else None
            with self._brief.complaint_of(index).catching():
                self._session.edit(lambda state: edits.with_lift_moved(state, before, index, end, move.rise), move.id)
        elif kind in POLAR_PLOTS:
            alpha = self._board.scene.alpha_near(kind, move.x, move.y, self._session.state.xfoil_polar)
            self._edit(lambda state: edits.with_cursor(state, alpha), move.id)
        elif kind == "sweep" and before.collection:
            row = int(np.abs(before.collection.designs.table["value"].to_numpy() - move.x).argmin())
            self._edit(lambda state: jobs.choosing(state, row), move.id)


def _with_pin_toggled(state: State) -> State:
    return edits.with_pin(state, None if state.pinned else replace(state.shape))
