import io
import json
import shutil

import numpy as np
import polars as pl
import pytest

import airfoilgen
from airfoilgen.files.sections import read_profile
from airfoilgen.geometry.naca import naca4
from airfoilgen.geometry.stations import selig_points

import referee
from support import SAMPLES, read_dat

EXPECTED = {
    name: entry for name, entry in json.loads((SAMPLES / "expected.json").read_text()).items() if name[0] != "_"
}


def test_every_sample_file_in_one_batch(cli):
    status, out, error = cli("analyze", *(SAMPLES / name for name in EXPECTED), "--json")
    assert status == 2 and error.count("error:") == 7 and "hairline_te_overlap.dat" in error
    for row, (name, entry) in zip(json.loads(out), EXPECTED.items(), strict=True):
        assert row["file"] == str(SAMPLES / name)
        if "error" in entry:
            assert row.keys() == {"file", "error"}
        else:
            assert "error" not in row and {"cl", "cd", "cm", "confidence"} <= row.keys()
            assert all(
                row[key] == pytest.approx(entry[key], abs=tolerance) for key, tolerance in entry["tol"].items()
            ), name


def test_alpha_is_from_the_files_x_axis_as_in_xfoil():
    turned = airfoilgen.analyze(SAMPLES / "rotated_mm.dat", alpha=0, xfoil=True).row(0, named=True)
    level = airfoilgen.analyze(SAMPLES / "selig.dat", alpha=4).row(0, named=True)
    assert turned["cl"] == pytest.approx(level["cl"], abs=1e-3) and turned["cd"] == pytest.approx(level["cd"], rel=2e-3)
    assert turned["xfoil_cl"] == pytest.approx(turned["cl"], abs=0.015)


def test_the_point_count_does_not_change_lift(tmp_path):
    for count in (30, 200):
        np.savetxt(tmp_path / f"{count}.dat", naca4(0.05, 0.35, 0.14, count=count)[0], "%.6f")
    coarse, fine = airfoilgen.analyze(tmp_path, alpha=4)["cl"]
    assert coarse == pytest.approx(fine, abs=0.003)


def test_a_polar_as_csv_and_plot(cli, tmp_path):
    status, out, _ = cli(
        "analyze", "naca0012", "clarky", "--alpha", "-2:4:2", "--re", "5e5", "--csv", "--plot", tmp_path / "polar.png"
    )
    table = pl.read_csv(io.StringIO(out))
    assert (
        status == 0
        and table["alpha"].to_list() == [-2, 0, 2, 4] * 2
        and table["file"].to_list() == ["naca0012"] * 4 + ["clarky"] * 4
    )
    assert table["cl"][:3].to_list() == pytest.approx([-table["cl"][2], 0, 0.21], abs=0.02)
    assert (tmp_path / "polar.png").read_bytes().startswith(b"\x89PNG")


def test_a_point_that_xfoil_cannot_solve_is_shown_as_such(cli):
    status, out, _ = cli("analyze", "naca0002", "--alpha", 24, "--re", "2e8", "--xfoil")
    assert status == 0 and "not converged" in out


def test_only_bad_files(cli):
    status, out, _ = cli("analyze", SAMPLES / "nan.dat", "nowhere.dat", "--json")
    assert status == 2 and [set(row) for row in json.loads(out)] == [{"file", "error"}] * 2


@pytest.mark.parametrize("name", ["=1+1", "<script>", "../x", "[bold]$\\x$", "QUIT"])
def test_a_hostile_name_stays_text(cli, tmp_path, name):
    (source := tmp_path / "=cmd.dat").write_text(name + "\n" + (SAMPLES / "selig.dat").read_text().partition("\n")[2])
    status, out, _ = cli("analyze", source, "--csv", "--xfoil", "--plot", tmp_path / "plot.svg")
    row = pl.read_csv(io.StringIO(out)).row(0, named=True)
    assert status == 0 and row["name"] == "'" * name.startswith("=") + name and row["xfoil_converged"]
    assert "<script>" not in (tmp_path / "plot.svg").read_text()
    assert cli("fit", source, "--out", tmp_path / "out")[0] == 0
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["=cmd.dat", "cmd.dat", "fits.csv", "out", "plot.svg"]


@pytest.mark.parametrize("through", [(), ("--model", "packaged")])
def test_fit_reports_its_true_error(cli, tmp_path, through):
    assert cli("fit", "clarky", "naca2412", *through, "--out", tmp_path)[0] == 0
    for row in pl.read_csv(tmp_path / "fits.csv").to_dicts():
        fitted, original = read_dat(tmp_path / row["output"]), selig_points(read_profile(row["file"])[0].numpy())
        assert row["output"] == f"{row['file']}.dat" and row["good"] and not referee.defects(fitted)
        assert row["fit_error"] == pytest.approx(referee.closest_pair([fitted, original]), rel=0.01)


def test_fit_says_when_it_cannot_hold_a_shape(cli, tmp_path):
    points = naca4(0, 0.4, 0.2)[0]
    points[:, 1] *= 1 - 0.6 * np.exp(-(((points[:, 0] - 0.45) / 0.1) ** 2))
    np.savetxt(tmp_path / "waisted.dat", points)
    status, _, error = cli("fit", tmp_path / "waisted.dat", "--out", tmp_path / "out")
    assert status == 0 and "CS-Rep cannot hold this shape" in error


def test_fit_keeps_its_input_and_files_of_one_stem_apart(cli, tmp_path):
    sources = [shutil.copy(SAMPLES / "selig.dat", tmp_path / name) for name in ("wing.dat", "Wing.txt", "wing-2.dat")]
    assert (
        cli("fit", *sources, "--out", tmp_path)[0] == 2
        and sources[0].read_bytes() == (SAMPLES / "selig.dat").read_bytes()
    )
    assert cli("fit", *sources, SAMPLES / "nan.dat", "--out", tmp_path / "out")[0] == 2
    assert len({path.name.lower() for path in tmp_path.glob("out/*.dat")}) == 3
