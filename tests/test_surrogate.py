import neuralfoil as package
import numpy as np
import pytest
import torch

from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.geometry.stations import selig_points
from airfoilgen.spec.grid import OFF_GRID, class_requests, classify

from support import naca


@pytest.mark.parametrize("size", ["small", "xlarge", "xxxlarge"])
def test_matches_the_package(size, model):
    random = np.random.default_rng(0)
    samples = model.generate(n=512, raw=True).ordinates
    by_gap = fit_kulfan(torch.from_numpy(samples))[:, -1].argsort().numpy()
    ordinates = samples[[*by_gap[:4], *range(20)]]
    assert (fit_kulfan(torch.from_numpy(ordinates))[:, -1] == 0).any(), (
        "no section exercises the refit of a negative gap"
    )
    for profile in ordinates:
        re, alpha, n_crit, upper, lower = random.uniform([11, -4, 2, 0.05, 0.05], [16.5, 12, 12, 1, 1])
        theirs = package.get_aero_from_coordinates(
            selig_points(profile).round(8), alpha, np.exp(re), n_crit, upper, lower, size
        )
        ours = neuralfoil(size)(torch.from_numpy(profile), OperatingPoint(np.exp(re), alpha, n_crit, upper, lower))
        assert ours.cl.item() == pytest.approx(theirs["CL"][0], abs=1e-4)
        assert ours.cd.item() == pytest.approx(theirs["CD"][0], rel=2e-4)
        assert ours.cm.item() == pytest.approx(theirs["CM"][0], abs=1e-4)
        assert ours.confidence.item() == pytest.approx(theirs["analysis_confidence"][0], abs=1e-3)
        assert ours.transition.clamp(0, 1).tolist() == pytest.approx([*theirs["Top_Xtr"], *theirs["Bot_Xtr"]], abs=1e-4)
        speeds = [[theirs[f"{side}_bl_ue/vinf_{i}"][0] for i in range(32)] for side in ("upper", "lower")]
        np.testing.assert_allclose(ours.speed, speeds, atol=2e-4)


def test_a_mirrored_section_mirrors():
    section = naca("4412")
    one, other = (neuralfoil()(s, OperatingPoint(1e6, alpha)) for s, alpha in ((section, 3), (-section.flip(1), -3)))
    torch.testing.assert_close([one.cl, one.cd, one.cm], [-other.cl, other.cd, -other.cm], atol=1e-5, rtol=0)


def test_the_lift_slope_by_autograd_is_near_two_pi():
    alpha = torch.tensor(1.0, requires_grad=True)
    neuralfoil().from_features(fit_kulfan(naca("0009")), OperatingPoint(6e6, alpha)).cl.backward()
    assert np.degrees(alpha.grad.item()) == pytest.approx(2 * np.pi, rel=0.05)


def test_classes():
    assert classify(
        torch.tensor([0.1, 0.6, 1.2, -0.01, 0.5]), torch.tensor([0.005, 0.006, 0.0105, 0.006, 0.012])
    ).tolist() == [0, 11, 24, OFF_GRID, OFF_GRID]
    wanted = class_requests(torch.tensor([11, OFF_GRID]))
    assert wanted.low[0, :2].tolist() == pytest.approx([0.5, 0.0054]) and wanted.high[0, :2].tolist() == pytest.approx(
        [0.75, 0.0068]
    )
    assert wanted.low[1].isinf().all()
