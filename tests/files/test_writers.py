import csv
import io

import aerosandbox as asb
import ezdxf
import numpy as np
import polars as pl
import pytest

from airfoilgen.base.errors import InputError
from airfoilgen.files.reader import read_section
from airfoilgen.files.writers import FORMATS, csv_text, file_stem, name_line, render
from airfoilgen.geometry.naca import naca4
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import selig_points

SHAPES = selig_points(place(naca4([0.02, 0.08, -0.03, 0], 0.4, [0.12, 0.05, 0.3, 0.1], [0, 1, 0, 1])).ordinates)
NAMES = ["=1+1", "<script>", "../x", "..\\x", "1.0 0.0", "# a", "", "a\n0.5 0.5", "nan nan", "CON.x", "é" * 300, "x y"]


def save(folder, format, name, points, chord=1.0):
    path = folder / (file_stem(name) + FORMATS[format].suffix)
    path.write_text(render(format, name, points, chord), encoding="utf-8")
    return path


@pytest.mark.parametrize("chord", [1, 0.02, 240])
@pytest.mark.parametrize("format", ["selig", "lednicer", "csv"])
def test_a_file_is_read_back_unchanged(format, chord, tmp_path):
    scale = chord if format == "csv" else 1
    for points in SHAPES:
        section = read_section(save(tmp_path, format, "wing", points, chord))
        np.testing.assert_allclose(section.points / scale, points, rtol=0, atol=5.1e-9)
        assert (section.name, section.notes) == ("wing", ())


@pytest.mark.parametrize("name", NAMES, ids=range(len(NAMES)))
def test_any_name_stays_a_name(name, tmp_path):
    for format in ("lednicer", "selig"):
        path = save(tmp_path, format, name, SHAPES[0])
        assert path.resolve().parent == tmp_path.resolve()
        np.testing.assert_array_equal(read_section(path).points, SHAPES[0].round(8))
    np.testing.assert_array_equal(asb.Airfoil("wing", coordinates=str(path)).coordinates, SHAPES[0].round(8))


def test_file_stems():
    stems = {"../x": "x", "=1+1": "1_1", "<script>": "script", "nul": "_nul", "COM1.a": "_COM1.a", "..": "airfoil"}
    assert {name: file_stem(name) for name in stems} == stems
    assert file_stem("Flügel 2.5") == "Flügel_2.5"
    assert len(file_stem("é" * 300).encode()) == 100


def test_only_a_name_that_xfoil_would_misread_is_changed():
    names = ["NACA 2412", "01_wing", "63-412a", "2412 12", "1d3 2", "#4", "inf inf"]
    assert [name_line(name) for name in names] == names[:3] + [f"Airfoil {name}" for name in names[3:]]


@pytest.mark.parametrize(("shape", "corners"), [(0, 201), (1, 200)])
def test_dxf_is_a_closed_outline_in_millimetres(shape, corners, tmp_path):
    drawing = ezdxf.readfile(save(tmp_path, "dxf", "<wing>", SHAPES[shape], 240))
    (outline,) = drawing.modelspace()
    assert drawing.units == ezdxf.units.MM
    assert outline.closed
    assert not drawing.audit().has_errors
    np.testing.assert_allclose(outline.get_points("xy"), 240 * SHAPES[shape][:corners])


def test_dxf_is_not_read(tmp_path):
    with pytest.raises(InputError, match="DXF is written but not read"):
        read_section(save(tmp_path, "dxf", "wing", SHAPES[0]))


@pytest.mark.parametrize(("format", "chord"), [("step", 1), ("csv", 0), ("dxf", -1), ("csv", float("nan"))])
def test_bad_options_are_refused(format, chord):
    with pytest.raises(InputError, match=r"unknown format|the chord must be"):
        render(format, "wing", SHAPES[0], chord)


def test_formulas_stay_text_and_numbers_stay_numbers():
    names = ["=1+1", " @SUM(A1)", "-2+3", "a;=1+1", "wing-2", None]
    rows = list(csv.reader(io.StringIO(csv_text(pl.DataFrame({"name": names, "cm": [-0.05] * 6})))))[1:]
    assert [name for name, _ in rows] == ["'=1+1", "' @SUM(A1)", "'-2+3", "a;'=1+1", "wing-2", ""]
    assert {cm for _, cm in rows} == {"-0.05"}
