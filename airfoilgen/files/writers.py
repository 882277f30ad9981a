"""The text of the files that a section is saved as."""

import io
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airfoilgen.base.errors import InputError
from airfoilgen.files.safe_text import csv_text, file_stem, name_line, spreadsheet_text

__all__ = ["DECIMALS", "FORMATS", "Format", "csv_text", "file_stem", "name_line", "render", "spreadsheet_text"]

Points = NDArray[np.floating]

DECIMALS = 8
_DAT_ROW = f"% .{DECIMALS}f % .{DECIMALS}f\n"


class Format(NamedTuple):
    suffix: str
    write: Callable[[str, Points, float], str]


def render(format: str, name: str, points: Points, chord: float = 1.0) -> str:
    """The text, to be saved as UTF-8, of a unit-chord Selig loop (n, 2).

    CSV and DXF are scaled to `chord`, which DXF declares as millimetres. The .dat formats stay at unit chord.
    """
    if format not in FORMATS:
        raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if not 1e-6 <= chord <= 1e9:
        raise InputError(f"the chord must be a positive length from 1e-6 to 1e9, not {chord:g}")
    if not np.isfinite(points).all():
        raise ValueError("cannot write coordinates that are not finite")
    return FORMATS[format].write(name, np.asarray(points, dtype=np.float64), chord)


def _rows(row: str, points: Points, decimals: int = DECIMALS) -> str:
    # Adding zero turns -0.0 into 0.0.
    return (row * len(points)) % tuple((points.round(decimals) + 0.0).ravel().tolist())


def _selig(name: str, points: Points, chord: float) -> str:
    return f"{name_line(name)}\n{_rows(_DAT_ROW, points)}"


def _lednicer(name: str, points: Points, chord: float) -> str:
    nose = points[:, 0].argmin()
    upper, lower = points[nose::-1], points[nose:]
    return f"{name_line(name)}\n{len(upper)}. {len(lower)}.\n\n{_rows(_DAT_ROW, upper)}\n{_rows(_DAT_ROW, lower)}"


def _csv(name: str, points: Points, chord: float) -> str:
    """No name row, since CAD programs and data frames expect one heading and then numbers."""
    decimals = DECIMALS + max(0, -math.floor(math.log10(chord)))
    return "x,y\n" + _rows(f"%.{decimals}f,%.{decimals}f\n", points * chord, decimals)


def _dxf(name: str, points: Points, chord: float) -> str:
    # Slow to import, and most runs write no DXF.
    from ezdxf import units
    from ezdxf.filemanagement import new

    drawing = new("R2010", units=units.MM)
    layer = file_stem(name)
    if layer not in drawing.layers:
        drawing.layers.add(layer)
    # Closing a sharp tail twice would leave an edge of no length, which CAD kernels reject.
    corners = points[:-1] if math.dist(points[0], points[-1]) < 10**-DECIMALS else points
    drawing.modelspace().add_lwpolyline((corners * chord).tolist(), "xy", close=True, dxfattribs={"layer": layer})
    text = io.StringIO()
    drawing.write(text)
    return text.getvalue()


FORMATS = {
    "selig": Format(".dat", _selig),
    "lednicer": Format(".dat", _lednicer),
    "csv": Format(".csv", _csv),
    "dxf": Format(".dxf", _dxf),
}
