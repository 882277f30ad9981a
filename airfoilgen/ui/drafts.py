"""A brief as the page edits it: the tables of its TOML, which are copied and never changed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import tomlkit

from airfoilgen.base.errors import InputError
from airfoilgen.spec.brief import read_briefs
from airfoilgen.spec.family import MOST_STATIONS, station_tables

Table = dict[str, Any]
# The way to a value in a table, such as ("point", 0, "cm", "min").
Key = tuple[str | int, ...]


def dotted(key: Key) -> str:
    """As a sweep takes it, with lists counted from 1."""
    return ".".join(str(step + 1) if isinstance(step, int) else step for step in key)


def undotted(path: str) -> Key:
    return tuple(int(step) - 1 if step.isdigit() else step for step in path.split("."))


def lifts_of(point: Table) -> tuple[float, ...]:
    """The lift that sets a point's alpha, both ends of its band, or nothing."""
    if isinstance(point.get("cl"), int | float) and "alpha" not in point:
        return (point["cl"],)
    return tuple(point.get("cl_band", ()))


def value_at(node: Any, key: Key) -> Any:
    """None if there is none."""
    for step in key:
        if isinstance(node, dict):
            node = node.get(step)
        else:
            node = node[step] if isinstance(node, list) and isinstance(step, int) and step < len(node) else None
    return node


def changed(node: Any, key: Key, value: Any) -> Any:
    """A copy with another value at the key. None removes it, and with it any table or list that is left empty."""
    if not key:
        return value
    step, rest = key[0], key[1:]
    if isinstance(step, int):
        entries = list(node or [])
        inner = changed(entries[step] if step < len(entries) else None, rest, value)
        entries[step : step + 1] = [] if inner is None else [inner]
        return entries or None
    table = dict(node) if isinstance(node, dict) else {}
    table[step] = changed(table.get(step), rest, value)
    return {name: inner for name, inner in table.items() if inner is not None} or None


@dataclass(frozen=True)
class Draft:
    """A whole brief for each station, of which the form shows the `current`. Most briefs have one."""

    stations: tuple[Table, ...]
    current: int = 0
    family_name: str = "Family"

    @classmethod
    def of(cls, document: Mapping[str, Any]) -> Draft:
        """Raises InputError if the document is no brief."""
        read_briefs(document)
        if "station" not in document:
            return cls((dict(document),))
        return cls(tuple(station_tables(document, "brief")), family_name=str(document.get("name", cls.family_name)))

    @property
    def table(self) -> Table:
        return self.stations[self.current]

    @property
    def is_family(self) -> bool:
        return len(self.stations) > 1

    @property
    def name(self) -> str:
        return self.family_name if self.is_family else self.table.get("name", "Brief")

    @property
    def lifts(self) -> tuple[float, ...]:
        return tuple(lift for point in self.table["point"] for lift in lifts_of(point))

    def with_table(self, table: Table) -> Draft:
        return replace(self, stations=(*self.stations[: self.current], table, *self.stations[self.current + 1 :]))

    def with_station(self) -> Draft:
        """With a copy of the current station after it."""
        if len(self.stations) == MOST_STATIONS:
            raise InputError(f"a family has at most {MOST_STATIONS} stations")
        stations = list(self.stations if self.is_family else [{**self.table, "name": "station 1"}])
        stations.insert(self.current + 1, {**self.table, "name": f"station {len(stations) + 1}"})
        return Draft(tuple(stations), self.current + 1, self.name)

    def without_station(self) -> Draft:
        stations = self.stations[: self.current] + self.stations[self.current + 1 :]
        if len(stations) == 1:
            return Draft(({**stations[0], "name": self.family_name},))
        return replace(self, stations=stations, current=min(self.current, len(stations) - 1))

    def document(self) -> Table:
        """What `design` takes. In a family, what all the stations share is given once."""
        if not self.is_family:
            return self.table
        shared = {
            key: value
            for key, value in self.table.items()
            if key != "name" and all(station.get(key) == value for station in self.stations)
        }
        own = [{key: value for key, value in station.items() if key not in shared} for station in self.stations]
        return {"name": self.family_name, **shared, "station": own}

    def toml(self) -> str:
        # With no name, a file's design would be named after the file.
        return tomlkit.dumps(_headed({"name": self.name, **self.document()}))


def _headed(table: Table) -> Table:
    """Laid out as the examples are: a heading for each part of a brief, and a line for each limit."""
    laid_out = {}
    for key, value in table.items():
        if key == "station":
            value = [_headed(station) for station in value]
        elif key == "point":
            value = [{name: _in_line(inner) for name, inner in point.items()} for point in value]
        elif isinstance(value, dict):
            value = {name: _in_line(inner) for name, inner in value.items()}
        laid_out[key] = value
    return laid_out


def _in_line(value: Any) -> Any:
    if isinstance(value, dict):
        line = tomlkit.inline_table()
        line.update(value)
        return line
    if isinstance(value, list):
        entries = tomlkit.array()
        entries.extend(map(_in_line, value))
        return entries
    return value
