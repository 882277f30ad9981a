"""Where to start from: an example, a new brief, a section by its name, or files."""

from functools import partial
from pathlib import Path

from nicegui import events, ui

from airfoilgen.api.examples import example_paths
from airfoilgen.base.toml import read_toml
from airfoilgen.files.library import similar_names
from airfoilgen.files.reader import SIZE_LIMIT
from airfoilgen.ui import edits, opening, widgets
from airfoilgen.ui.session import Session
from airfoilgen.ui.state import Change, State
from airfoilgen.ui.widgets import Complaint, box

MOST_UPLOADS = 8
_TOO_MUCH = f"give at most {MOST_UPLOADS} files at once, each of at most {SIZE_LIMIT:,} bytes"


class OpenDialog:
    def __init__(self, session: Session) -> None:
        self._session = session
        with widgets.dialog("Open", "wide") as self._dialog, box("halves"):
            with box("examples"):
                widgets.heading("A brief")
                self._brief_complaint = Complaint()
                for path in example_paths():
                    self._example(path)
                self._entry("New brief", "One band of lifts and a thickness.", self._new_brief)
            with box("sources"):
                self._by_name()
                self._by_upload()

    def open(self) -> None:
        self._dialog.open()

    def _entry(self, title: str, about: str, change: Change) -> None:
        with ui.element("button").classes("entry").on("click", lambda: self._edit(change, self._brief_complaint), []):
            ui.label(title).classes("name")
            widgets.hint(about)

    def _example(self, path: Path) -> None:
        first_sentence = path.read_text(encoding="utf-8").splitlines()[0].removeprefix("# ").partition(". ")[0]
        self._entry(read_toml(path)["name"], first_sentence.rstrip(".") + ".", partial(opening.with_example, path=path))

    @staticmethod
    def _new_brief(state: State) -> State:
        return edits.with_brief_opened(state, edits.starter())

    def _by_name(self) -> None:
        widgets.heading("A section by its name")
        self._name = widgets.text_field("Section name").props(
            'autofocus placeholder="such as e387, clarky or naca2412"'
        )
        self._name.on_value_change(self._suggest).on("keydown.enter", lambda: self._look_up(self._name.value))
        self._suggestions = ui.element("q-card-section").classes("box actions suggestions")
        self._name_complaint = Complaint(self._name)
        with box("actions"):
            widgets.button("Open the section", lambda: self._look_up(self._name.value), is_main=True)
            widgets.button("Pin it", lambda: self._look_up(self._name.value, is_pinned=True), "push_pin")

    def _suggest(self) -> None:
        self._name_complaint.say()
        with self._suggestions.clear():
            for name in similar_names(self._name.value[:100]):
                widgets.button(name, partial(self._name.set_value, name)).props("flat", remove="outline")

    def _look_up(self, name: str, is_pinned: bool = False) -> None:
        self._edit(lambda state: opening.with_section(state, name.strip(), is_pinned), self._name_complaint)

    def _by_upload(self) -> None:
        widgets.heading("Your own files")
        widgets.hint("A section's coordinates, or a brief as .toml together with any reference that it names.")
        self._upload = ui.upload(
            label="Drop files here, or choose them",
            multiple=True,
            auto_upload=True,
            max_files=MOST_UPLOADS,
            max_file_size=SIZE_LIMIT,
            on_multi_upload=self._receive,
            on_rejected=lambda: self._upload_complaint.say(_TOO_MUCH),
        ).props("flat bordered color=white text-color=primary no-thumbnails")
        self._pins = ui.checkbox("Pin the section, and keep the one that is shown").props("dense")
        self._upload_complaint: Complaint = Complaint()

    async def _receive(self, event: events.MultiUploadEventArguments) -> None:
        files = [(file.name, await file.read()) for file in event.files]
        self._upload.reset()
        self._edit(lambda state: opening.with_uploads(state, files, self._pins.value), self._upload_complaint)

    def _edit(self, change: Change, complaint: Complaint) -> None:
        with complaint.catching():
            self._session.edit(change)
            self._dialog.close()
