"""The brief as a form. Its rows are built anew when the brief gains or loses a number, and otherwise only updated."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any

from nicegui import ui

from airfoilgen.spec.objective import OBJECTIVES
from airfoilgen.ui import edits, widgets
from airfoilgen.ui.board import Board, slot
from airfoilgen.ui.drafts import Key, dotted, lifts_of, value_at
from airfoilgen.ui.knobs import KNOBS, Value, tidy
from airfoilgen.ui.rows import Group, Row, additions, groups_of
from airfoilgen.ui.session import Session
from airfoilgen.ui.state import Change, State
from airfoilgen.ui.widgets import Complaint, NumberRow, box

_NEXT_LIFT = 0.2


class BriefForm:
    def __init__(self, session: Session, board: Board, ask_speed: Callable[[int], None]) -> None:
        self._session, self._board, self._ask_speed = session, board, ask_speed
        self._groups: dict[Key, GroupForm] = {}
        self._shown: dict[Key, Any] = {}
        self._is_showing = False
        with box("fields"):
            self._station = widgets.choice("Station", {0: ""}, 0).classes("wide")
            self._station.on_value_change(lambda event: self._edit(lambda now: edits.with_station(now, event.value)))
            self._texts = {"name": widgets.text_field("Name").classes("wide")}
            self._texts["reference"] = widgets.text_field("Reference").props('placeholder="such as e387"')
            self._objective = widgets.choice("Objective", list(OBJECTIVES), "drag")
            self._objective.on_value_change(lambda event: self._set(("objective",), event.value))
            self._symmetric = ui.checkbox("Symmetric").props("dense")
            self._symmetric.on_value_change(lambda event: self._set(("geometry", "symmetric"), event.value or None))
            self._kept = ui.checkbox("Keep this shape").props('dense title="Judge it as the brief changes"')
            self._kept.on_value_change(lambda event: self._edit(lambda now: replace(now, is_kept=event.value)))
            self._complaint = Complaint().classes("wide")
        for name, field in self._texts.items():
            field.on("change", lambda event, name=name: self._set((name,), event.args.strip() or None))
        self._list = ui.element("q-list")
        with box("actions"):
            widgets.button("Add a point", self._add_point, "add")
            self._last_complaint = Complaint()

    def _edit(self, change: Change) -> None:
        if not self._is_showing:
            with self._complaint.catching():
                self._session.edit(change)
            # A choice that was refused goes back.
            self._show_choices(self._session.state)

    def _set(self, key: Key, value: Any) -> None:
        self._edit(lambda state: edits.with_value(state, key, value))

    def _add_point(self) -> None:
        last = self._session.state.draft.table["point"][-1]
        flow = {name: last[name] for name in ("re", "re_sqrt_cl", "mach", "n_crit") if name in last}
        lift = tidy(round(max(lifts_of(last), default=KNOBS["cl"].usual) - _NEXT_LIFT, 2)) or _NEXT_LIFT
        with self._last_complaint.catching():
            self._session.edit(lambda state: edits.with_point(state, {"cl": lift, **flow}))

    def complaint_of(self, point: int) -> Complaint:
        return self._groups["point", point].complaint

    def show(self, state: State) -> None:
        table = state.draft.table
        for name, field in self._texts.items():
            if self._shown.get((name,)) != table.get(name):
                self._shown[name,], field.value = table.get(name), table.get(name, "")
                self._complaint.say()
        self._show_choices(state)
        groups = groups_of(table)
        if [form.group for form in self._groups.values()] != list(groups):
            self._rebuild(groups)
        for form in self._groups.values():
            form.show(state)

    def _show_choices(self, state: State) -> None:
        draft, self._is_showing = state.draft, True
        names = {number: table.get("name", "") for number, table in enumerate(draft.stations) if draft.is_family}
        if self._station.options != (names or {0: ""}):
            self._station.set_options(names or {0: ""})
        self._station.value, self._station.visible = draft.current, draft.is_family
        self._objective.value = draft.table.get("objective", "drag")
        self._symmetric.value = bool(value_at(draft.table, ("geometry", "symmetric")))
        self._kept.value, self._is_showing = state.is_kept, False

    def _rebuild(self, groups: tuple[Group, ...]) -> None:
        """Groups that are as they were stay, and so does the focus in them."""
        earlier, self._groups = self._groups, {}
        for place, group in enumerate(groups):
            form = earlier.pop(group.key, None)
            if form is None or form.group != group:
                with self._list:
                    fresh = GroupForm(self._session, group, self._ask_speed)
                if form:
                    fresh.take_focus_from(form)
                    form.element.delete()
                form = fresh
                form.element.move(self._list, place)
            self._groups[group.key] = form
        for form in earlier.values():
            form.element.delete()
        self._board.forget_marks()


class GroupForm:
    def __init__(self, session: Session, group: Group, ask_speed: Callable[[int], None]) -> None:
        self._session, self.group = session, group
        self._table, self._was_reshaped = session.state.draft.table, False
        with box("group") as self.element:
            with box("title"):
                widgets.heading(group.title)
                self._adder = widgets.choice(None, []).props('display-value="Add" borderless', remove="outlined")
                self._adder.on_value_change(lambda event: self._add(event.value))
                widgets.labelled(self._adder, f"Add to {group.title}")
                if isinstance(index := group.key[-1], int):
                    widgets.icon_button("speed", f"{group.title} from speed and chord", lambda: ask_speed(index))
                    widgets.icon_button("delete_outline", f"Remove {group.title}", lambda: self._remove(group.key))
            self.complaint = Complaint()
            self._rows = {row: self._row(row) for row in group.rows}

    def _row(self, row: Row) -> NumberRow:
        def set_value(value: Value, gesture: Hashable) -> None:
            self._session.edit(lambda state: edits.with_value(state, row.key, value), gesture)

        name = f"{self.group.title} {row.label}"
        made = NumberRow(row.label, KNOBS[row.name], set_value, name, may_cite=row.is_limit)
        with made.box:
            slot(f"mark {dotted(row.key)}", "mark")
            if removal := row.removal:
                widgets.icon_button("close", f"Remove {name}", lambda: self._remove(removal))
        return made

    def _additions(self, state: State) -> dict[str, Callable]:
        own, index = {}, self.group.key[-1]
        if verdict := state.verdict:
            is_known = isinstance(index, int) and index < len(verdict.middles)
            own = verdict.summary | (verdict.middles[int(index)] if is_known else {})
        known = {name: value for name, value in own.items() if value is not None}
        return additions(state.draft.table, self.group.key, known)

    def _add(self, label: str | None) -> None:
        if label is not None:
            self._adder.value = None
            self._reshape(lambda state: edits.with_table(state, self._additions(state)[label](state.draft.table)))

    def _remove(self, key: Key) -> None:
        self._reshape(lambda state: edits.with_value(state, key, None))

    def _reshape(self, change: Change) -> None:
        with self.complaint.catching():
            self._session.edit(change)
            self._was_reshaped = True

    def take_focus_from(self, earlier: GroupForm) -> None:
        """If the user's own adding or removing ended that form, the focus goes to what is new."""
        if earlier._was_reshaped:
            added = [made.field for row, made in self._rows.items() if row not in earlier._rows]
            (added[0] if added else self._adder).run_method("focus")

    def show(self, state: State) -> None:
        if self._table is not state.draft.table:
            self._table = state.draft.table
            self.complaint.say()
        if not self._adder.options:
            self._adder.set_options(list(self._additions(state)))
        for row, made in self._rows.items():
            value = value_at(state.draft.table, row.key)
            made.show(value, state.verdict.cited(row) if state.verdict and isinstance(value, str) else None)
