"""These run the real XFoil."""

import shutil
import subprocess
import sys
import time

import neuralfoil as package
import numpy as np
import psutil
import pytest

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil import process
from airfoilgen.aero.xfoil.cases import Case, run_cases
from airfoilgen.aero.xfoil.process import require_xfoil
from airfoilgen.base.errors import InputError
from airfoilgen.design.confirmation import judge
from airfoilgen.files.sections import Sections
from airfoilgen.files.writers import render
from airfoilgen.geometry.naca import from_designation, naca4
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import compile_brief

POINTS = from_designation("2412")
needs_xfoil = pytest.mark.skipif(not shutil.which("xfoil"), reason="XFoil is not installed")
needs_xvfb = pytest.mark.skipif(sys.platform != "linux" or not shutil.which("Xvfb"), reason="no virtual display")


def case_of(points, re, alpha=0.0, cl=None, **flow):
    return Case(points, OperatingPoint(re, alpha, **flow), cl)


def install_stand_in(folder, monkeypatch, body):
    (folder / "xfoil").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "xfoil").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=":")


@needs_xfoil
def test_results_are_in_order_and_agree_with_neuralfoil():
    free, lifted, tripped, hopeless = run_cases(
        [
            case_of(POINTS, 1e6, alpha=2),
            case_of(POINTS, 1e6, alpha=2, cl=0.8),
            case_of(POINTS, 1e6, alpha=2, n_crit=5, xtr_upper=0.1, xtr_lower=0.6),
            case_of(POINTS, 1e6, alpha=2, cl=4),
        ]
    )
    assert (free.alpha, lifted.cl, hopeless) == (2, 0.8, None)
    for result, conditions in ((free, (9, 1, 1)), (lifted, (9, 1, 1)), (tripped, (5, 0.1, 0.6))):
        expected = package.get_aero_from_coordinates(POINTS, result.alpha, 1e6, *conditions, "xlarge")
        speed = max(abs(value[0]) for name, value in expected.items() if "ue/vinf" in name)
        assert result.cl == pytest.approx(expected["CL"][0], abs=0.02)
        assert result.cd == pytest.approx(expected["CD"][0], rel=0.04)
        assert result.cm == pytest.approx(expected["CM"][0], abs=0.005)
        assert result.cp_min == pytest.approx(1 - speed**2, rel=0.1)


@needs_xfoil
def test_a_lift_that_xfoils_own_search_misses_is_found_by_alpha(tmp_path, monkeypatch):
    case = case_of(POINTS, 1e6, alpha=4.2, cl=0.8)
    (direct,) = run_cases([case])
    install_stand_in(tmp_path, monkeypatch, f"grep -v '^CL ' | {shutil.which('xfoil')}")
    (sought,) = run_cases([case])
    assert sought.cl == pytest.approx(0.8, abs=0.002) and sought.cd == pytest.approx(direct.cd, rel=0.01)


@needs_xfoil
def test_such_a_lift_does_not_pass_a_design(tmp_path, monkeypatch):
    spec = compile_brief(Brief.read({"geometry": {"te_gap": 0.00252}, "point": [{"cl": 0.8, "re": 1e6}]}), None).spec
    found = assess(Sections.of(["naca2412"]).ordinates, spec, neuralfoil())
    assert judge(found, spec).at_points("cl").item() == pytest.approx(0.8) and judge(found, spec).met
    install_stand_in(tmp_path, monkeypatch, f"grep -v '^CL ' | {shutil.which('xfoil')}")
    assert not judge(found, spec).met


@needs_xfoil
def test_units_and_point_count_do_not_matter_and_alpha_is_from_the_x_axis():
    turn = np.radians(3)
    turned = 240 * POINTS @ [[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]] + 50
    dense = naca4(0.02, 0.4, 0.12, count=400)[0]
    plain, *others = run_cases([case_of(POINTS, 1e6, 4), case_of(turned, 1e6, 1), case_of(dense, 1e6, 4)])
    for other in others:
        assert other[1:5] == pytest.approx(plain[1:5], rel=0.01)


@needs_xfoil
@pytest.mark.parametrize("name", ["=1+1", "1.0 0.0", "# a", "nan nan", "a\nQUIT", "Flügel", ""])
def test_xfoil_loads_our_file_whatever_its_name(name, tmp_path):
    (tmp_path / "a.dat").write_text(render("selig", name, POINTS), encoding="utf-8")
    script = b"PLOP\nG F\n\nLOAD a.dat\n\nQUIT\n"
    output = subprocess.run(["xfoil"], input=script, cwd=tmp_path, capture_output=True, timeout=10).stdout
    assert b"Labeled airfoil file" in output
    assert b"coordinate points: 201" in output


@needs_xvfb
def test_a_hung_xfoil_is_ended_at_the_limit(tmp_path, monkeypatch):
    install_stand_in(tmp_path, monkeypatch, "exec sleep 60")
    monkeypatch.setattr(process, "prove", lambda display: None)
    before, start = set(psutil.Process().children(recursive=True)), time.monotonic()
    assert run_cases([case_of(POINTS, 1e6)], time_limit=0.1) == [None]
    assert time.monotonic() - start < 20
    assert set(psutil.Process().children(recursive=True)) <= before


@needs_xvfb
def test_the_display_is_off_the_network_and_ends_with_a_killed_owner():
    code = (
        "from airfoilgen.aero.xfoil.process import private_display\nwith private_display(): print(flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        (server,) = (child for child in psutil.Process(owner.pid).children(recursive=True) if child.name() == "Xvfb")
        assert not server.net_connections("inet")
        owner.kill()
    assert not psutil.wait_procs([server], timeout=10)[1]


@needs_xvfb
def test_a_broken_xfoil_is_not_reported_as_no_convergence(tmp_path, monkeypatch):
    install_stand_in(tmp_path, monkeypatch, "exit 0")
    with pytest.raises(InputError, match="installed but fails"):
        run_cases([case_of(POINTS, 1e6)])


def test_a_missing_xfoil_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install xfoil"):
        require_xfoil()


@pytest.mark.parametrize("bad", [{"re": 0}, {"alpha": float("nan")}, {"xtr_upper": -1}, {"points": POINTS[:2]}])
def test_values_that_would_derail_xfoil_are_refused(bad):
    with pytest.raises(InputError, match="XFoil needs"):
        case_of(**{"points": POINTS, "re": 1e6, **bad})
