"""The text of the files that a section is saved as."""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from airfoilgen.base.errors import InputError
from airfoilgen.files.safe_text import csv_text, file_stem, name_line, spreadsheet_text

if TYPE_CHECKING:
    from ezdxf.document import Drawing

__all__ = ["DECIMALS", "FORMATS", "Format", "csv_text", "file_stem", "name_line", "render", "spreadsheet_text"]

Points = NDArray[np.floating]

DECIMALS = 8
_DAT_ROW = f"% .{DECIMALS}f % .{DECIMALS}f\n"


class Format(NamedTuple):
    suffix: str
    write: Callable[[str, Points, float], str]
    # A pattern near the start of the file, by which it is told from a user's own of the same name.
    mark: bytes
    folder: str = ""
    # Whether it is written at the chord asked for, and not at 1.
    scaled: bool = False

    def path(self, stem: str) -> str:
        return f"{self.folder}{stem}{self.suffix}"


def check_formats(formats: Sequence[str], chord: float) -> None:
    for format in formats:
        if format not in FORMATS:
            raise InputError(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    if not 1e-6 <= chord <= 1e9:
        raise InputError(f"the chord must be a positive length from 1e-6 to 1e9, not {chord:g}")


def section_files_text(
    stems: Sequence[str], names: Sequence[str], outlines: Iterable[Points], formats: Sequence[str], chord: float
) -> dict[str, str]:
    """Each outline as Selig and in the further formats, by its path in a result's folder."""
    check_formats(formats, chord)
    return {
        FORMATS[format].path(stem): render(format, name, points, chord)
        for stem, name, points in zip(stems, names, outlines, strict=True)
        for format in dict.fromkeys(("selig", *formats))
    }


def render(format: str, name: str, points: Points, chord: float = 1.0) -> str:
    """The text, to be saved as UTF-8, of a unit-chord Selig loop (n, 2).

    The .dat formats stay at unit chord. The others are scaled to `chord`, which a DXF declares as millimetres.
    """
    check_formats([format], chord)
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


def _scaled_rows(row: str, points: Points, chord: float) -> str:
    """`row` has {0} for each number, which gets as many decimals as keep a small chord exact."""
    decimals = DECIMALS + max(0, -math.floor(math.log10(chord)))
    return _rows(row.format(f"%.{decimals}f"), points * chord, decimals)


def _csv(name: str, points: Points, chord: float) -> str:
    """No name row, since CAD programs and data frames expect one heading and then numbers."""
    return "x,y\n" + _scaled_rows("{0},{0}\n", points, chord)


def _xyz(name: str, points: Points, chord: float) -> str:
    return _scaled_rows("{0}\t{0}\t0\n", points, chord)


def _is_sharp(points: Points) -> bool:
    """Closing a sharp tail with a line would leave an edge of no length, which CAD kernels reject."""
    return math.dist(points[0], points[-1]) < 10**-DECIMALS


def _drawing(name: str) -> tuple["Drawing", dict[str, str]]:
    """An empty drawing in millimetres, and the attributes that put an entity on the section's layer."""
    # Slow to import, and most runs write no DXF.
    from ezdxf import units
    from ezdxf.filemanagement import new

    drawing = new("R2010", units=units.MM)
    layer = file_stem(name)
    if layer not in drawing.layers:
        drawing.layers.add(layer)
    return drawing, {"layer": layer}


def _drawing_text(drawing: "Drawing") -> str:
    text = io.StringIO()
    drawing.write(text)
    return text.getvalue()


def _dxf(name: str, points: Points, chord: float) -> str:
    drawing, on_layer = _drawing(name)
    corners = points[:-1] if _is_sharp(points) else points
    drawing.modelspace().add_lwpolyline((corners * chord).tolist(), "xy", close=True, dxfattribs=on_layer)
    return _drawing_text(drawing)


def _spline(name: str, points: Points, chord: float) -> str:
    # SciPy is slow to import too.
    from airfoilgen.files.spline import DEGREE, surface_splines

    drawing, on_layer = _drawing(name)
    space, loop = drawing.modelspace(), np.array(points, dtype=np.float64)
    if _is_sharp(loop):
        loop[-1] = loop[0]
    else:
        space.add_line((loop[-1] * chord).tolist(), (loop[0] * chord).tolist(), dxfattribs=on_layer)
    for control_points, knots in surface_splines(loop):
        space.add_open_spline((control_points * chord).tolist(), DEGREE, knots.tolist(), dxfattribs=on_layer)
    return _drawing_text(drawing)


# The station behind the nose, to our decimals. No flap moves it.
_DAT_MARK = rb"\n 0\.00024672 "
_DXF_MARK = rb"\$LASTSAVEDBY\s+1\s+ezdxf"

FORMATS = {
    "selig": Format(".dat", _selig, _DAT_MARK),
    "lednicer": Format(".dat", _lednicer, _DAT_MARK, folder="lednicer/"),
    "csv": Format(".csv", _csv, rb"\Ax,y\n\d+\.\d{8,},", scaled=True),
    "dxf": Format(".dxf", _dxf, _DXF_MARK, scaled=True),
    "spline": Format(".spline.dxf", _spline, _DXF_MARK, scaled=True),
    "xyz": Format(".xyz.txt", _xyz, rb"\A\d+\.\d{8,}\t\S+\t0\n", scaled=True),
}
