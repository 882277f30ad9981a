"""The sample files, as they are and as editors and spreadsheets save them again."""

import json
from pathlib import Path

import numpy as np
import pytest

from airfoilgen.base.errors import InputError
from airfoilgen.files.reader import read_section
from airfoilgen.geometry.outline import place

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
READABLE = [name for name, entry in EXPECTED.items() if "tol" in entry and name != "_definition"]
CAUSES = {
    "multi_element.dat": "line 84: several elements",
    "two_airfoils.dat": "line 86: more than one airfoil",
    "upper_only.dat": "only one surface",
    "self_crossing.dat": r"line \d+: the outline crosses itself",
    "nan.dat": "line 22: a coordinate is NaN",
    "empty.dat": "the file is empty",
    "text_only.dat": "no coordinates",
}
NOTES = {
    "hairline_te_overlap.dat": "overlap was closed",
    "lednicer_wrong_counts.dat": "counts 39 and 41 points, but 82 follow",
    "rotated_mm.dat": "4 degrees nose up",
}
SAVES = {
    "utf-8 with a BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "windows-1252": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "classic Mac": lambda text: text.replace("\n", "\r").encode(),
    "double-spaced": lambda text: text.replace("\n", "\r\r\n").encode(),
    "DOS end mark": lambda text: (text.rstrip() + "\x1a").encode(),
    "typeset": lambda text: text.replace("-", "\N{MINUS SIGN}").replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "one quoted cell a line": lambda text: "".join(f'"{line}"\n' for line in text.splitlines()).encode(),
}


def test_every_sample_has_a_test():
    assert {*READABLE, *CAUSES} == EXPECTED.keys() - {"_definition"}


@pytest.mark.parametrize("name", READABLE)
def test_sample_has_the_expected_shape(name):
    section = read_section(SAMPLES / name)
    placed = place([section.points])
    upper, lower = placed.ordinates[0]
    camber = (upper + lower) / 2
    measured = {
        "max_thickness": (upper - lower).max(),
        "max_camber": camber[np.abs(camber).argmax()],
        "te_gap": placed.te_gap[0],
    }
    for quantity, value in measured.items():
        assert value == pytest.approx(EXPECTED[name][quantity], abs=EXPECTED[name]["tol"][quantity]), quantity
    assert section.name.startswith("NACA 2412") or section.name == Path(name).stem
    assert [NOTES[name] in note for note in section.notes] == [True] if name in NOTES else not section.notes


@pytest.mark.parametrize("name", CAUSES)
def test_sample_is_refused_with_its_cause(name):
    with pytest.raises(InputError, match=f"{name}[,:] {CAUSES[name]}"):
        read_section(SAMPLES / name)


@pytest.mark.parametrize("save", SAVES)
def test_saving_again_changes_nothing(save, tmp_path):
    for name in READABLE:
        (tmp_path / name).write_bytes(SAVES[save]((SAMPLES / name).read_text("latin-1")))
        again, original = read_section(tmp_path / name), read_section(SAMPLES / name)
        np.testing.assert_array_equal(again.points, original.points, err_msg=name)
        assert (again.name, len(again.notes)) == (original.name, len(original.notes))


@pytest.mark.parametrize("name", ["airfoiltools.csv", "xyz.csv"])
@pytest.mark.parametrize(
    "write_row",
    [
        lambda cells: ";".join(cell.replace(".", ",") for cell in cells),
        lambda cells: "\t".join(cell.replace(".", ",") for cell in cells),
        lambda cells: ",".join(f'"{cell.replace(".", ",")}"' for cell in cells),
        lambda cells: ",".join(["", *cells, "", ""]),
        lambda cells: ", ".join(cells),
    ],
)
def test_spreadsheet_dialects_change_nothing(name, write_row, tmp_path):
    rows = [write_row(line.split(",")) for line in (SAMPLES / name).read_text().splitlines()]
    (tmp_path / name).write_text("\n".join(["sep=;", *rows, ";;", ",,"]))
    again, original = read_section(tmp_path / name), read_section(SAMPLES / name)
    np.testing.assert_array_equal(again.points, original.points)
    assert again.name == original.name


def test_a_file_keeps_its_own_axes_and_units():
    placed = place([read_section(SAMPLES / name).points for name in ("rotated_mm.dat", "selig.dat")])
    assert placed.chord[0] / placed.chord[1] == pytest.approx(240, abs=0.01)
    assert placed.incidence[0] - placed.incidence[1] == pytest.approx(4, abs=0.002)


def test_accents_survive():
    assert read_section(SAMPLES / "latin1_crlf.dat").name == "NACA 2412 Flügelwurzel 0°"
