"""Polars for XFLR5 and OpenFAST. xfoil_polar.txt is XFoil 6.99's own, of NACA 2412."""

import re
from pathlib import Path

import numpy as np
import pytest

import airfoilgen
from airfoilgen.files.library import database_paths

REAL = (Path(__file__).parent / "xfoil_polar.txt").read_text().splitlines()


def aerodyn_tables(path):
    """As AeroDyn reads them: each value by its place among the lines that are not comments."""
    lines = (line.split() for line in path.read_text().splitlines() if not line.startswith("!"))

    def value(keyword):
        number, found, *_ = next(lines)
        assert found == keyword
        return number

    tables = {}
    for keyword in ("InterpOrd", "NonDimArea", "NumCoords", "BL_file"):
        value(keyword)
    for _ in range(int(value("NumTabs"))):
        millions, _, _, count = map(value, ("Re", "UserProp", "InclUAdata", "NumAlf"))
        tables[float(millions)] = np.array([next(lines) for _ in range(int(count))], float)
    assert next(lines, None) is None
    return tables


def test_the_polar_has_xfoils_header_and_columns(tmp_path):
    flow = {"re": "500k", "mach": 0.2, "n_crit": 7, "xtr_upper": 0.5, "xtr_lower": 0.8, "alpha": "-2:4:2"}
    (path,) = airfoilgen.save_polars("naca2412", tmp_path, **flow)
    ours = path.read_text().splitlines()
    assert ours[1].startswith(REAL[1]) and ours[2:12] == REAL[2:12]
    for line, real in zip(ours[12:], REAL[12:], strict=True):
        assert [mark.start() for mark in re.finditer(r"\.", line)] == [
            mark.start() for mark in re.finditer(r"\.", real)
        ]
    difference = np.abs(np.loadtxt(ours[12:]) - np.loadtxt(REAL[12:])).max(0)
    assert (difference[[0, 1, 2, 4, 5, 6]] <= [0, 0.03, 8e-4, 0.01, 0.08, 0.08]).all()


def test_each_polar_gets_its_own_file_and_force_replaces_only_ours(cli, tmp_path):
    command = "analyze", "clarky", "--re", "200k,1M", "--flap", "0,5", "--format", "xfoil", "--out", tmp_path
    assert [cli(*command)[0], cli(*command)[0], cli(*command, "--force")[0]] == [0, 2, 0]
    assert len(list(tmp_path.iterdir())) == 4
    flapped = tmp_path / "clarky_re200000_flap5.txt"
    assert "CLARK Y AIRFOIL flap 5" in flapped.read_text() and len(np.loadtxt(flapped, skiprows=12)) > 40
    flapped.write_text("mine")
    assert cli(*command, "--force")[0] == 2 and flapped.read_text() == "mine"


def test_an_aerodyn_table_holds_the_polar_and_names_its_extrapolation(tmp_path):
    (path,) = airfoilgen.save_polars("NACA 64-618", tmp_path, ["aerodyn"], re=[6e6, 3e6])
    tables = aerodyn_tables(path)
    assert list(tables) == [3, 6] and path.read_text().count("The rest is an extrapolation: Viterna's") == 2
    polar = airfoilgen.analyze("NACA 64-618", re=3e6, alpha="-10:12").select("alpha", "cl", "cd", "cm").to_numpy()
    np.testing.assert_allclose(tables[3][np.isin(tables[3][:, 0], polar[:, 0])], polar, rtol=0, atol=1e-4)


def test_any_aerodyn_table_goes_smoothly_round_the_circle(tmp_path):
    sources = np.random.default_rng(0).choice(database_paths(), 30, replace=False)
    for path in airfoilgen.save_polars(sources, tmp_path, ["aerodyn"], re=[3e5, 5e6]):
        ranges = re.findall(r"Computed from (\S+) to (\S+) degrees", path.read_text())
        for table, (low, high) in zip(aerodyn_tables(path).values(), np.array(ranges, float), strict=True):
            alpha, cl, cd, cm = table.T
            assert (alpha[0], alpha[-1]) == (-180, 180) and (np.diff(alpha) > 0).all() and (cd > 0).all()
            np.testing.assert_array_equal(table[0, 1:], table[-1, 1:])
            assert table[alpha == 90][0, 1:] == pytest.approx([0, 2.01, -0.5], abs=0.01)
            assert cl[alpha == -45] < 0 < cl[alpha == 45] and cm[alpha == -90] > 0
            outside = (alpha[1:] <= low) | (alpha[:-1] >= high)
            assert (np.abs(np.diff(table[:, 1:], axis=0)) / np.diff(alpha)[:, None])[outside].max() < 0.15
