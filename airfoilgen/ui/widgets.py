"""The controls that the forms are made of. Each says beside itself why its input was refused."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from nicegui import ui

from airfoilgen.ui.knobs import Knob, Value, parse, text_of
from airfoilgen.ui.session import explain

_FIELD = "dense outlined hide-bottom-space no-error-icon"
# A slider reports no more often than a screen is drawn.
_FRAME = 0.016
_SPARE_STEPS = 20


def labelled(element: ui.element, label: str) -> None:
    element.props["aria-label"] = label


def button(text: str, on_click: Callable[[], Any], icon: str | None = None, is_main: bool = False) -> ui.button:
    style = "unelevated" if is_main else "outline"
    return ui.button(text, icon=icon, on_click=on_click).props(f"{style} dense no-caps no-wrap :ripple=false")


def icon_button(icon: str, label: str, on_click: Callable[[], Any]) -> ui.button:
    made = ui.button(icon=icon, on_click=on_click, color=None).props("flat dense :ripple=false").classes("icon")
    made.props["title"] = label
    labelled(made, label)
    return made


def text_field(label: str, value: str = "") -> ui.input:
    return ui.input(label, value=value).props(f"{_FIELD} stack-label spellcheck=false autocomplete=off")


def choice(label: str | None, options: list[str] | dict[Any, str], value: Any = None) -> ui.select:
    made = ui.select(options, label=label, value=value)
    return made.props(f"{_FIELD} options-dense transition-duration=0")


def heading(text: str) -> ui.label:
    return ui.label(text).classes("heading").props("role=heading aria-level=2")


def hint(text: str) -> ui.label:
    return ui.label(text).classes("hint")


@contextmanager
def box(classes: str) -> Iterator[ui.element]:
    """A component of its own, so that a change in it makes the browser render no more than it."""
    with ui.element("q-card-section").classes(f"box {classes}") as made:
        yield made


@contextmanager
def dialog(title: str, classes: str = "") -> Iterator[ui.dialog]:
    with ui.dialog().props("transition-duration=0") as made, ui.card().classes(f"dialog {classes}"):
        labelled(made, title)
        with box("title"):
            heading(title)
            icon_button("close", "Close", made.close)
        yield made


class Complaint(ui.label):
    """A line that is there only while something is wrong."""

    def __init__(self, *fields: ui.element) -> None:
        super().__init__()
        self._fields = fields
        self.classes("complaint").props("role=alert")

    def say(self, message: str = "") -> None:
        if message != self.text:
            self.text = message
            for field in self._fields:
                field.props["error"] = bool(message)

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.say(explain(error))
        else:
            self.say()


class NumberRow:
    """A number with a slider and a field. `on_value` takes it and its gesture, and may raise InputError."""

    def __init__(
        self,
        label: str,
        knob: Knob,
        on_value: Callable[[Value, Hashable], None],
        name: str = "",
        may_cite: bool = False,
    ) -> None:
        self._knob, self._on_value, self._may_cite = knob, on_value, may_cite
        self._value: Value | None = None
        self._gesture: Hashable = None
        with box("number") as self.box:
            ui.label(label).props["title"] = knob.meaning
            self._slider = ui.element("q-slider").props("dense thumb-size=14px track-size=3px")
            self._slider.props.update(min=knob.position(knob.low), max=knob.position(knob.high), step=knob.step)
            self._slider.on("update:model-value", lambda event: self._slide(event.args), throttle=_FRAME)
            self._slider.on("change", lambda event: self._release(event.args))
            self.field = ui.input().props(f"{_FIELD} spellcheck=false autocomplete=off")
            self.field.on("change", lambda event: self._enter(event.args))
            self.complaint = Complaint(self.field)
        labelled(self._slider, f"{name or label} slider")
        labelled(self.field, name or label)

    def show(self, value: Value, stands_for: float | None = None) -> None:
        """Where the value is a word, the slider is at the number that it `stands_for`."""
        if value != self._value:
            self._value, self.field.value = value, text_of(value)
            self.complaint.say()
        number = stands_for if isinstance(value, str) else value
        # The slider under the hand is ahead of the state.
        if number is not None and self._gesture is None:
            self._place(self._knob.position(number))

    def _place(self, position: float) -> None:
        """A slider grows to hold a value that is beyond its ends."""
        props, step = self._slider.props, self._knob.step
        if position < props["min"]:
            props["min"] = (position // step - _SPARE_STEPS) * step
        if position > props["max"]:
            props["max"] = (position // step + _SPARE_STEPS) * step
        if position != props.get("model-value"):
            props["model-value"] = position

    def _slide(self, position: float) -> None:
        # The last move can arrive after the release.
        if self._gesture is None and position == self._slider.props.get("model-value"):
            return
        self._gesture = self._gesture or uuid4()
        with self.complaint.catching():
            self._on_value(self._knob.value(position), self._gesture)

    def _release(self, position: float) -> None:
        self._slide(position)
        self._slider.props["model-value"], self._gesture = position, None

    def _enter(self, text: str) -> None:
        with self.complaint.catching():
            value = parse(text, self._may_cite)
            self._on_value(value, None)
            self.field.value = text_of(value)
