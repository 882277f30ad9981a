"""The parts of the page that are drawn from the state alone: the plots, the verdict and the lists."""

from collections.abc import Callable, Hashable, Mapping

from nicegui import ui

from airfoilgen.ui import words
from airfoilgen.ui.scene import Scene
from airfoilgen.ui.session import Session


def slot(name: str, classes: str = "") -> ui.element:
    """An empty element that the board fills."""
    element = ui.element("div").classes(classes)
    element.props["data-slot"] = name
    return element


class Board(ui.element, component="assets/board.js"):
    """It works out only the slots whose inputs have changed, and sends only those that then differ."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self.scene = session, Scene(session.model.evaluator)
        # The chart that the pointer is dragging on.
        self.held: str | None = None
        self._inputs: dict[str, Hashable] = {}
        self._sent: dict[str, str] = {}

    def forget_marks(self) -> None:
        """The form has new rows, whose slots are empty."""
        self._inputs.pop("marks", None)
        self._sent = {name: html for name, html in self._sent.items() if not name.startswith("mark ")}

    def show(self) -> None:
        state, slots = self._session.state, dict[str, str]()

        def part(name: str, draw: Callable[[], str | Mapping[str, str]], *inputs: object) -> None:
            if self._inputs.get(name) != inputs:
                drawn = draw()
                slots.update({name: drawn} if isinstance(drawn, str) else drawn)
                self._inputs[name] = inputs

        shapes, judgement = (state.shape, state.reference, state.collection), (state.verdict, state.problem)
        view = state.flow, state.point, state.follows, state.alpha, state.simulation
        part("plots", self._plots, shapes, view, state.verdict, state.draft.table["point"], self.held)
        part("marks", lambda: words.marks(state), judgement, state.draft.table)
        part("findings", lambda: words.findings(state), judgement, state.shape.notes)
        part("collection", lambda: words.collection(state), state.collection, state.chosen)
        part("measures", lambda: words.measures(state), shapes)
        slots |= {"status": words.status(state), "activity": words.activity(state, self._session.progress)}
        slots |= {"key": words.legend(state), "stop": words.stop(state)}

        fresh = {name: html for name, html in slots.items() if self._sent.get(name) != html}
        # A new frame is empty.
        fresh |= {name: html for name, html in slots.items() if name.partition("/")[0] in fresh}
        self._sent |= fresh
        self.run_method("draw", dict(sorted(fresh.items())))

    def _plots(self) -> dict[str, str]:
        self.scene.update(self._session.state, self.held)
        slots = {"sweep": "", "readout": words.readout(self._session.state, self.scene)}
        for key, chart in self.scene.charts.items():
            slots |= {key: str(chart.frame()), f"{key}/marks": chart.drawing()}
        return slots
