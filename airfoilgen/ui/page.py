"""One tab's page: its layout, and the loop that shows each new state in it."""

import asyncio
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from typing import Any, Protocol

from nicegui import background_tasks, ui

from airfoilgen.api.model import Model
from airfoilgen.report.panels import PLOTS, POLAR_PLOTS
from airfoilgen.ui import edits, widgets
from airfoilgen.ui.board import Board, slot
from airfoilgen.ui.brief_form import BriefForm
from airfoilgen.ui.download_dialog import DownloadDialog
from airfoilgen.ui.explore_form import ExploreForm
from airfoilgen.ui.gestures import Gestures, edit_or_notify
from airfoilgen.ui.open_dialog import OpenDialog
from airfoilgen.ui.session import Session, explain
from airfoilgen.ui.side_panels import FlowForm, ShapeForm, TextForm
from airfoilgen.ui.speed_dialog import SpeedDialog
from airfoilgen.ui.state import Change, History, State
from airfoilgen.ui.widgets import box

_TABS = ("Brief", "Flow", "Shape", "Explore", "TOML")


class Form(Protocol):
    def show(self, state: State) -> None: ...


class Page:
    """`kept` belongs to the browser's tab, and outlasts a reload. `flags` chose the model on the command line."""

    def __init__(self, model: Model, first: State, kept: MutableMapping[str, Any], flags: str) -> None:
        self._kept, self._client = kept, ui.context.client
        self._is_dirty, self._tasks = asyncio.Event(), list[asyncio.Task]()
        self._session = session = Session(model, kept.get("history") or History(first), self._note_change)
        self._board = Board(session)
        self._opener, self._downloads = OpenDialog(session), DownloadDialog(session, flags)
        self._title = ""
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
        Gestures(session, self._board, self._brief.complaint_of)
        self._client.on_connect(self._start)
        self._client.on_disconnect(self._stop)
        self._start()

    def _header(self) -> None:
        session = self._session

        def doing(change: Change) -> Callable[[], None]:
            return lambda: edit_or_notify(session, change)

        with box("header"):
            ui.label("AirfoilGen").classes("brand").props("role=heading aria-level=1")
            widgets.button("Open", self._opener.open, "folder_open")
            self._undo = widgets.icon_button("undo", "Undo", session.undo)
            self._redo = widgets.icon_button("redo", "Redo", session.redo)
            ui.space()
            widgets.button("Design", doing(edits.designed), "auto_awesome")
            widgets.button("Repair", doing(edits.with_repair), "build")
            self._pin = widgets.button("Pin", doing(edits.with_pin_toggled), "push_pin")
            widgets.button("XFoil", doing(edits.with_xfoil), "fact_check")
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
        self._tabs.on_value_change(self._note_change)

    def _note_change(self) -> None:
        self._kept.update(history=self._session.history, tab=self._tabs.value)
        self._is_dirty.set()

    def _start(self) -> None:
        if not self._tasks:
            self._is_dirty.set()
            self._tasks = [background_tasks.create(work) for work in (self._session.work(), self._keep_showing())]

    def _stop(self) -> None:
        """The tab is closed or reloading. What is owed goes on when it is back."""
        while self._tasks:
            self._tasks.pop().cancel()

    async def _keep_showing(self) -> None:
        """Only the latest state is shown, and only once the browser has drawn the one before."""
        while True:
            await self._is_dirty.wait()
            self._is_dirty.clear()
            with self._client:
                try:
                    self._show(self._session.state)
                except Exception as error:
                    ui.notify(explain(error), type="negative")
            # The browser takes its messages in order, so its answer to this says that it has caught up.
            with suppress(TimeoutError):
                await self._client.run_javascript("true")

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
