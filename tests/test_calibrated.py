"""The packaged evaluator, against XFoil and against itself."""

import json
import shutil

import numpy as np
import pytest
import torch

import airfoilgen
from airfoilgen.aero.calibrated import PACKAGED, Calibrated, packaged_evaluator, starting_weights
from airfoilgen.aero.evaluator import UNCERTAIN
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.aero.xfoil import sweeps
from airfoilgen.aero.xfoil.evaluator import XFoil
from airfoilgen.evaluation.evaluate import real_sections
from airfoilgen.geometry.naca import from_designation

from support import naca

FLOW = {"re": 8e5, "n_crit": 7, "mach": 0.3, "hinge": 0.7}


def test_it_starts_as_stock_neuralfoil():
    point, sections = OperatingPoint(alpha=3, flap=5, **FLOW), naca("2412", "0009")
    ours, theirs = (
        Calibrated.of("small", starting_weights("small"))(sections, point),
        neuralfoil("small")(sections, point),
    )
    for name in ("cl", "cd", "cm", "cp_min", "confidence", "transition"):
        torch.testing.assert_close(getattr(ours, name), getattr(theirs, name), atol=1e-5, rtol=1e-4)


def test_a_mirrored_problem_mirrors():
    section, evaluator = real_sections("test")[:8], packaged_evaluator()
    one = evaluator(section, OperatingPoint(alpha=3, flap=8, hinge_y=0.1, xtr_upper=0.3, **FLOW))
    other = evaluator(-section.flip(1), OperatingPoint(alpha=-3, flap=-8, hinge_y=0.9, xtr_lower=0.3, **FLOW))
    torch.testing.assert_close(
        [one.cl, one.cd, one.cm, one.cp_min, one.transition, one.uncertainty("cd")],
        [-other.cl, other.cd, -other.cm, other.cp_min, other.transition.flip(-1), other.uncertainty("cd")],
        atol=1e-4,
        rtol=1e-3,
    )


def test_it_is_closer_to_xfoil_than_the_largest_stock_network_and_knows_how_close():
    sections, random = real_sections("test")[:60], torch.Generator().manual_seed(0)
    re, alpha, flap, mach = torch.rand(4, len(sections), generator=random)
    point = OperatingPoint(
        10 ** (5.3 + 1.5 * re), 5 * alpha, flap=(20 * flap - 10).relu(), mach=(0.8 * mach - 0.4).relu()
    )
    theirs = XFoil()(sections, point)
    ours, stock = (evaluator(sections, point) for evaluator in (packaged_evaluator(), neuralfoil("xxxlarge")))
    converged = theirs.confidence > 0
    assert converged.sum() > 50
    for name in UNCERTAIN:
        error, stocks = ((getattr(aero, name) - getattr(theirs, name)).abs()[converged] for aero in (ours, stock))
        assert error.median() < 0.7 * stocks.median(), name
        assert (error <= ours.uncertainty(name)[converged]).float().mean() > 0.75 and error.median() > 0


def test_it_sees_a_suction_peak_ahead_of_neuralfoils_first_station():
    point, section = OperatingPoint(3e6, 8), naca("0006")
    theirs = XFoil()(section, point).cp_min.item()
    assert packaged_evaluator()(section, point).cp_min.item() == pytest.approx(theirs, rel=0.1)
    assert neuralfoil()(section, point).cp_min.item() > 0.6 * theirs


def test_it_is_the_default_and_stock_figures_can_be_had(model):
    default, stock = (airfoilgen.analyze("e387", re=2e5, evaluator=name)["cd"][0] for name in (None, "neuralfoil"))
    assert default == airfoilgen.analyze("e387", re=2e5, evaluator="calibrated")["cd"][0] != stock
    assert model.evaluator.key == packaged_evaluator().key


def test_differences_from_other_weights_are_refused(tmp_path):
    folder = shutil.copytree(PACKAGED, tmp_path / "evaluator")
    description = json.loads((folder / "evaluator.json").read_text())
    description["differences_from"]["sha256"] = "0" * 64
    (folder / "evaluator.json").write_text(json.dumps(description))
    with pytest.raises(airfoilgen.InputError, match="pip install neuralfoil=="):
        airfoilgen.load(evaluator=folder)


def test_a_sweep_keeps_its_failures_with_their_reason():
    (swept,) = sweeps.run_sweeps([sweeps.Sweep(from_designation("0006"), OperatingPoint(2e8), [0, 1, 2, 60, 70])])
    assert [point.reason for point in swept] == [None, None, None, sweeps.FAILED, sweeps.FAILED_AGAIN]
    assert np.diff([point.solution.cl for point in swept[:3]]) == pytest.approx(0.115, abs=0.01)
