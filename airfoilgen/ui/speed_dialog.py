"""A flow from a speed, a chord and a fluid."""

from airfoilgen.api.fluids import FLUIDS, Conditions, conditions
from airfoilgen.ui import edits, widgets
from airfoilgen.ui.knobs import parse
from airfoilgen.ui.session import Session
from airfoilgen.ui.widgets import Complaint, box


class SpeedDialog:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._point: int | None = None
        with widgets.dialog("From speed and chord") as self._dialog:
            with box("fields"):
                self._fluid = widgets.choice("Fluid", list(FLUIDS), FLUIDS[0])
                starts = {"Altitude, m": "0", "Speed, m/s": "20", "Chord, m": "0.25"}
                self._level, self._speed, self._chord = (widgets.text_field(*start) for start in starts.items())
            self._preview = widgets.hint("").classes("preview")
            self._complaint = Complaint()
            with box("actions"):
                self._button = widgets.button("", self._apply, is_main=True)
        self._speed.props("autofocus")
        self._fluid.on_value_change(self._update)
        for field in (self._level, self._speed, self._chord):
            field.on_value_change(self._update).on("keydown.enter", self._apply)

    def ask(self, point: int | None) -> None:
        """For one of the brief's points, or with None, for the plots."""
        self._point = point
        self._button.text = "Set the plots' flow" if point is None else f"Set point {point + 1}"
        self._update()
        self._dialog.open()

    def _conditions(self) -> Conditions:
        speed, chord, level = (float(parse(field.value)) for field in (self._speed, self._chord, self._level))
        return conditions(self._fluid.value, speed, chord, level)

    def _update(self) -> None:
        self._level.label = "Altitude, m" if self._fluid.value == "air" else "Depth, m"
        self._preview.text = ""
        with self._complaint.catching():
            re, mach, least_cp = self._conditions()
            further = f"Mach {mach:.2f}" if least_cp is None else f"cavitation below Cp {least_cp:.2f}"
            self._preview.text = f"Re {float(f'{re:.3g}'):,.0f}, {further}"

    def _apply(self) -> None:
        with self._complaint.catching():
            self._session.edit(lambda state: edits.with_conditions(state, self._point, self._conditions()))
            self._dialog.close()
