"""A family's brief: keys that all stations share, and a [[station]] table for each with its own."""

from collections.abc import Mapping
from typing import Any

from airfoilgen.base.errors import InputError

MOST_STATIONS = 32


def station_tables(given: Mapping[str, Any], origin: str) -> list[dict[str, Any]]:
    """Each station as a brief of its own. Its keys replace the shared ones, and so do those inside its tables."""
    shared, stations = {key: value for key, value in given.items() if key != "station"}, given["station"]
    if not isinstance(stations, list | tuple) or not all(isinstance(station, Mapping) for station in stations):
        raise InputError(f"{origin}: station should be a list; write each entry under [[station]]")
    if not 2 <= len(stations) <= MOST_STATIONS:
        raise InputError(f"{origin}: a family has 2 to {MOST_STATIONS} stations, not {len(stations)}")
    tables = []
    for number, station in enumerate(stations, 1):
        table = {**shared, "name": f"station {number}", **station}
        for key, own in station.items():
            if isinstance(own, Mapping) and isinstance(shared.get(key), Mapping):
                table[key] = {**shared[key], **own}
        tables.append(table)
    return tables
