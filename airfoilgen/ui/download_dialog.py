"""The files that can be taken away."""

import asyncio
from functools import partial

from nicegui import ui

from airfoilgen.aero.flows import describe_flow
from airfoilgen.ui import widgets
from airfoilgen.ui.exports import cited_files, command_for, export
from airfoilgen.ui.knobs import parse
from airfoilgen.ui.session import THREADS, Session
from airfoilgen.ui.state import State
from airfoilgen.ui.widgets import Complaint, box

_SECTIONS = {
    "selig": "Selig .dat",
    "lednicer": "Lednicer .dat",
    "csv": "CSV",
    "dxf": "DXF polyline",
    "spline": "DXF spline",
    "xyz": "XYZ curve",
}
_POLARS = {"xfoil": "XFoil and XFLR5", "aerodyn": "AeroDyn"}


class DownloadDialog:
    def __init__(self, session: Session, flags: str) -> None:
        self._session, self._flags = session, flags
        self._buttons: dict[str, ui.button] = {}
        with widgets.dialog("Download") as self._dialog:
            widgets.heading("The brief")
            self._offer({"brief": "TOML"})
            self._about = widgets.hint("")
            self._command = ui.label().classes("command")
            widgets.heading("The section")
            self._offer(_SECTIONS)
            with box("line"):
                self._chord = widgets.text_field("Chord of CSV, DXF and XYZ, mm", "100")
            widgets.heading("Its polar")
            self._offer(_POLARS)
            self._flow = widgets.hint("")
            widgets.heading("All of it")
            self._offer({"report": "HTML report", "everything": "Everything as .zip"})
            self._complaint = Complaint()

    def _offer(self, labels: dict[str, str]) -> None:
        with box("actions"):
            for kind, label in labels.items():
                self._buttons[kind] = widgets.button(label, partial(self._download, kind))

    def open(self) -> None:
        self._dialog.open()
        self.show(self._session.state)

    def show(self, state: State) -> None:
        if self._dialog.value:
            command = command_for(state, self._flags)
            beside = "".join(f", with {name} beside it" for name in cited_files(state))
            self._about.text = (
                f"This gives the same section on the command line{beside}:"
                if command
                else "The section that is shown is not the brief's own design, so keep its coordinates too."
            )
            self._command.text, self._flow.text = command or "", f"At {describe_flow(state.flow)}."

    async def _download(self, kind: str) -> None:
        self._buttons[kind].props["loading"] = True
        with self._complaint.catching():
            work = partial(export, self._session.model, self._session.state, kind, float(parse(self._chord.value)))
            file = await asyncio.get_running_loop().run_in_executor(THREADS, work)
            ui.download.content(file.content, file.name)
        self._buttons[kind].props["loading"] = False
