"""Layouts beyond the samples, refusals, limits, and names that stand for files."""

import os
import subprocess
import sys

import numpy as np
import pytest

from airfoilgen.base.errors import InputError
from airfoilgen.files.reader import SIZE_LIMIT, Section, database_paths, read_section, read_sections, section_files
from airfoilgen.geometry.naca import from_designation, naca4
from airfoilgen.geometry.outline import place

LOOP = naca4(0.02, 0.4, 0.12, count=31)[0].round(6)
SHARP = naca4(0.02, 0.4, 0.12, closed=True, count=31)[0].round(6)
EVEN = naca4(0, 0, 0.12, count=31)[0].round(6)
UPPER, LOWER = LOOP[30::-1], LOOP[30:]


def rows(values, form=None):
    return [(form or " ".join(["{:.6f}"] * len(row))).format(*row) for row in values]


@pytest.fixture
def read(tmp_path):
    def write_and_read(*lines):
        (tmp_path / "wing.dat").write_text("\n".join(lines), encoding="utf-8")
        return read_section(tmp_path / "wing.dat")

    return write_and_read


LAYOUTS = {
    "row numbers": (LOOP, [f"{i},{x},{y}" for i, (x, y) in enumerate(LOOP, 1)]),
    "data frame": (LOOP, [",x,y", *(f"{i},{x},{y}" for i, (x, y) in enumerate(LOOP))]),
    "y before x": (LOOP, ["y (mm),x (mm)", *rows(LOOP, "{1},{0}")]),
    "x and z": (LOOP, rows(LOOP, "{} 250.0 {}")),
    "a pressure column": (LOOP, ["# x y Cp", *rows(np.c_[LOOP, np.sin(np.arange(61))])]),
    "a label column": (LOOP, ["side,x,y", *rows(UPPER, "upper,{},{}"), *rows(LOWER, "lower,{},{}")]),
    "surfaces side by side": (LOOP, ["xu yu xl yl", *rows(np.c_[UPPER, LOWER])]),
    "shared stations": (EVEN, ["x upper lower", *rows(np.c_[EVEN[30::-1], EVEN[30:, 1]])]),
    "a count before each surface": (LOOP, ["wing", "31", *rows(UPPER), "31", *rows(LOWER)]),
    "symmetric flag": (EVEN, ["wing", "1\tSym Flag (0 - No, 1 - Yes)", "31\tNum Pnts Upper", *rows(EVEN[30::-1])]),
    "remarks": (LOOP, ["wing", *(row + " edge" * (i in (0, 30, 60)) for i, row in enumerate(rows(LOOP)))]),
    "a remark before the last points": (LOOP, ["wing", *rows(LOOP[:-2]), "estimated", *rows(LOOP[-2:])]),
    "tuples": (LOOP, rows(LOOP, "({}, {}),")),
    "no space before minus": (LOOP, rows(LOOP, "{:9.6f}{:9.6f}")),
    "Fortran exponents": (LOOP, [row.replace("E", "D") for row in rows(LOOP, "{:.6E} {:.6E}")]),
    "percent signs": (LOOP, rows(LOOP, "{:.4%};{:.4%}")),
    "thousands": (LOOP * 2000, rows(LOOP * 2000, '"{:,.3f}","{:,.3f}"')),
    "a name like a point": (LOOP, ["12.5 2.5", *rows(LOOP)]),
    "a name that ends like a point": (LOOP, ["wing 1.0 0.002", *rows(LOOP)]),
    "from mid-surface": (LOOP, rows(np.roll(LOOP, 17, axis=0))),
    "a sharp tail listed once": (SHARP, rows(SHARP[:-1])),
    "a polar below": (LOOP, [*rows(LOOP), "alpha cl cd", *rows(np.arange(15.0).reshape(5, 3))]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, read):
    expected, lines = LAYOUTS[layout]
    np.testing.assert_allclose(read(*lines).points, expected, rtol=0, atol=1e-9)


def test_a_nose_on_the_right_is_mirrored_and_told(read):
    section = read(*rows(LOOP * [-1, 1]))
    np.testing.assert_array_equal(section.points, LOOP)
    assert "mirrored" in section.notes[0]


def test_a_mistyped_ordinate_is_told(read):
    lines = rows(LOOP)
    lines[15] = f"{LOOP[15, 0]} {LOOP[15, 1] * 2}"
    assert read(*lines).notes == ("the surface has a sharp corner at line 16; check that point",)


def test_mixed_units_are_told(read):
    assert "same unit" in read(*rows(LOOP * [100, 1])).notes[0]


def damaged(line, text):
    lines = rows(LOOP)
    lines[line - 1] = text
    return lines


REFUSALS = {
    "line 20: expected 2 numbers.*O.07": damaged(20, "0.297 O.07"),
    "line 21: expected 2 numbers": damaged(21, "0.25,"),
    "line 60: expected 2 numbers": damaged(60, "0.997 0.001-"),
    "line 2: expected 2 numbers": ["x,y", *damaged(1, ",0.001257")],
    "line 2: a coordinate is NaN": ["x,y", *damaged(1, "n/a,0.001257")],
    "limit of 50,000 lines": ["a"] * 50_001,
    "line 61: expected 2 numbers": damaged(61, "0.9999"),
    "line 9: a coordinate is NaN": damaged(9, "0.83,#DIV/0!"),
    "line 8: a coordinate is NaN or infinite": damaged(8, "0.87 1e999"),
    "line 15: the surface turns back": damaged(15, "0.7 0.07"),
    "line 54: the outline is incomplete": rows(LOOP[:54]),
    "line 63: more than one airfoil or element": [*rows(LOOP), "", *rows(LOOP * 0.2 + [1, -0.05])],
    "line 62: more than one airfoil": rows(np.r_[LOOP, LOOP]),
    "only one surface": rows(LOOP[LOOP[:, 0].argsort()]),
    "no thickness": rows(LOOP * [1, 0]),
    "all the points are the same": ["1 1"] * 9,
    "only 4 distinct points": ["kite", "1 0", "0.5 0.1", "0 0", "0.5 -0.1"],
    "line 1: cannot tell which of 4 columns": [row.replace(".", ",") for row in rows(LOOP, "{:.6f},{:.6f}")],
    "brackets .* may mean a negative number": [f"{x:.6f}\t" + (f"({-y:.6f})" if y < 0 else f"{y}") for x, y in LOOP],
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal(cause, read):
    with pytest.raises(InputError, match=f"wing.dat.*{cause}"):
        read(*REFUSALS[cause])


def test_a_file_over_the_limit_is_refused(read):
    with pytest.raises(InputError, match="limit of 1,000,000 bytes"):
        read(*rows(LOOP), "#" * SIZE_LIMIT)


def test_a_workbook_is_refused_with_advice(tmp_path):
    (tmp_path / "wing.xlsx").write_bytes(b"PK\x03\x04" + bytes(range(256)))
    with pytest.raises(InputError, match=r"not a text file.*CSV"):
        read_section(tmp_path / "wing.xlsx")


@pytest.mark.skipif(sys.platform == "win32", reason="no named pipes")
def test_a_pipe_is_refused_without_waiting_for_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        read_section(tmp_path / "pipe")


def test_one_bad_source_does_not_stop_the_rest(tmp_path):
    folder, good, missing, bad_digits, odd = read_sections([tmp_path, "clarky", "no.dat", "naca2012", "a\0b"])
    assert isinstance(good, Section)
    assert "is a folder" in str(folder)
    assert "no.dat: no such file" in str(missing)
    assert "second digit" in str(bad_digits)
    assert isinstance(odd, InputError)


def test_names_stand_for_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.testing.assert_array_equal(read_section("NACA 2412").points, from_designation("2412"))
    assert read_section("ClarkY").name == read_section("clarky.dat").name == "CLARK Y AIRFOIL"
    assert "16-012" in read_section("naca16012").name
    (tmp_path / "naca2412").write_text("\n".join(["mine", *rows(LOOP)]))
    assert read_section("naca2412").name == "mine"


def test_control_characters_leave_the_name(read):
    assert read("\x1b[2Jwing\x07", *rows(LOOP)).name == "[2Jwing"


def test_a_folder_lists_its_coordinate_files(tmp_path):
    for name in ["b.DAT", "a/c.csv", "a/photo.png", ".git/d.dat", "._b.dat", "~$e.csv"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert section_files(tmp_path) == [tmp_path / "a/c.csv", tmp_path / "b.DAT"]
    with pytest.raises(InputError, match="not a folder"):
        section_files(tmp_path / "b.DAT")


def test_the_whole_database_is_read_but_for_one_truncated_file():
    paths = database_paths()
    results = dict(zip((path.stem for path in paths), read_sections(paths), strict=True))
    sections = {name: result for name, result in results.items() if isinstance(result, Section)}
    assert len(paths) == 2174
    assert results.keys() - sections.keys() == {"mh112"}
    assert not [name for name, section in sections.items() if "mirrored" in "".join(section.notes)]
    placed = place([section.points for section in sections.values()])
    thickness = dict(zip(sections, (placed.ordinates[:, 0] - placed.ordinates[:, 1]).max(axis=1), strict=True))
    assert np.abs(placed.chord - 1).max() < 0.03
    assert min(thickness.values()) > 0.01
    assert thickness["naca23021"] == pytest.approx(0.21, abs=1e-3)


def test_reading_and_writing_import_nothing_heavy():
    code = "import sys, airfoilgen.files.reader, airfoilgen.files.writers; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "numpy" in loaded
    assert not {"aerosandbox", "ezdxf", "polars", "scipy", "torch"} & set(loaded)
