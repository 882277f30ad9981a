import numpy as np
import pytest
import torch

from airfoilgen.geometry.csrep import constrain, plain_section, sweep
from airfoilgen.geometry.distance import by_arc_length, curve_deviation, point_set_deviation
from airfoilgen.geometry.envelope import circles, find_contacts, ordinate_jacobian, ordinates_at, spline_basis
from airfoilgen.geometry.extract import distance_ridge, extract
from airfoilgen.geometry.measures import describe, faults, reversals
from airfoilgen.geometry.stations import STATIONS, cosine_spacing, selig_points

import referee
from support import naca

PLAIN = plain_section(torch.zeros(1))


def controls_of(height, radius):
    t = np.linspace(0, 1, 400)
    return torch.from_numpy(np.linalg.lstsq(spline_basis(t), np.stack([height(t), radius(t)], 1))[0].T)[None]


def test_a_radius_linear_in_t_sweeps_a_parabola():
    nose = 0.01
    csrep = controls_of(lambda t: 0 * t, lambda t: nose + np.sqrt(2 * nose) * t)
    upper, lower = ordinates_at(csrep, find_contacts(csrep))[0].numpy()
    np.testing.assert_allclose(upper, np.sqrt(2 * nose * STATIONS), atol=2e-6)
    np.testing.assert_allclose(lower, -upper, atol=1e-12)


def test_a_tapering_radius_sweeps_a_wedge():
    # Circles of radius (1 - x) sin(a) about the chord touch the lines y = (1 - x) tan(a).
    sine = 0.1
    csrep = controls_of(lambda t: 0 * t, lambda t: (1 - t**2) * sine / (1 + sine))
    upper = ordinates_at(csrep, find_contacts(csrep))[0, 0].numpy()
    aft = STATIONS > 0.15
    np.testing.assert_allclose(upper[aft], (1 - STATIONS[aft]) * np.tan(np.arcsin(sine)), atol=1e-7)


def test_a_cambered_profile_is_the_outline_of_its_discs():
    csrep = extract(naca("6409")).csrep.double()
    csrep[:, 1, -1] = 0
    swept = sweep(csrep)
    x, y, radius = circles(swept.csrep, cosine_spacing(100_001))[0].numpy().T[..., None]
    reach = radius**2 - (STATIONS[1:-1] - x) ** 2
    half = np.sqrt(np.where(reach >= 0, reach, np.nan))
    outline = np.nanmax(y + half, 0), np.nanmin(y - half, 0)
    np.testing.assert_allclose(swept.ordinates[0, :, 1:-1], outline, atol=3e-6)


@pytest.mark.parametrize("scale", [1e-4, 1e-3, 1e-2, 0.1, 10, 1e37])
@pytest.mark.parametrize("centre", [0, 1])
def test_any_finite_vector_is_a_valid_airfoil(scale, centre):
    noise = torch.randn(150, *PLAIN.shape, generator=torch.Generator().manual_seed(7))
    noise[:50] *= noise[:50].abs() > 1.8
    noise[50:100] = noise[50:100].cumsum(-1) / 4
    profiles = sweep(centre * PLAIN + scale * noise).ordinates.numpy()
    assert {fault for points in selig_points(profiles).round(8) for fault in referee.defects(points)} <= {"wavy"}


def test_a_valid_csrep_is_left_alone():
    once = sweep(PLAIN + 0.01 * torch.randn(200, *PLAIN.shape, generator=torch.Generator().manual_seed(1)))
    torch.testing.assert_close(sweep(once.csrep).ordinates, once.ordinates, atol=1e-5, rtol=0)
    assert (once.ordinates - sweep(PLAIN[None]).ordinates).abs().amax((1, 2)).median() > 5e-3


def test_the_radius_has_one_peak():
    radius = constrain(torch.randn(100, *PLAIN.shape, generator=torch.Generator().manual_seed(2)))[:, 1]
    fallen = (radius.diff() < -1e-6).cummax(1).values
    assert not (fallen & (radius.diff() > 1e-6)).any()


def test_gradients_match_differences():
    csrep = extract(naca("4415")).csrep.double()
    direction = torch.randn(csrep.shape, dtype=torch.float64, generator=torch.Generator().manual_seed(3))
    direction[:, 0, [0, -1]] = 0
    ahead, behind = (sweep(csrep + step * direction).ordinates for step in (2e-5, -2e-5))
    _, by_autograd = torch.autograd.functional.jvp(lambda c: sweep(c).ordinates, csrep, direction)
    by_formula = torch.einsum("bk,bksn->bsn", direction.flatten(1), ordinate_jacobian(csrep, find_contacts(csrep)))
    torch.testing.assert_close(by_formula, by_autograd)
    torch.testing.assert_close(by_autograd[..., 3:], ((ahead - behind) / 4e-5)[..., 3:], atol=0.03, rtol=0.02)


@pytest.mark.parametrize("digits", ["0006", "0012", "2412", "6409", "4424", "23012", "25112"])
def test_extraction_holds_naca_sections(digits):
    fit = extract(naca(digits))
    assert fit.error < 3e-4
    assert not referee.defects(selig_points(fit.ordinates[0].numpy()))


def test_reflex_and_a_blunt_tail_are_representable():
    x = torch.tensor(STATIONS).float()
    target = naca("0012") + 0.25 * x * (1 - x) * (0.7 - x) + 0.015 * x * torch.tensor([[1], [-1]])
    fit = extract(target)
    camber = fit.ordinates[0].mean(0)
    assert fit.error < 3e-4
    assert camber[30] > 0.01 and camber[80] < -0.003
    assert describe(fit.ordinates)["te_gap"].item() == pytest.approx(0.0325, abs=1e-4)


def test_the_distance_ridge_of_an_ellipse():
    half = 0.1 * np.sqrt(1 - (2 * STATIONS - 1) ** 2)
    x, y, radius = distance_ridge(np.array([[half + 0.02, 0.02 - half]]), 256, 160)[0, 64:192].T
    pixel = 2**-9
    np.testing.assert_allclose(y, 0.02, atol=pixel)
    np.testing.assert_allclose(radius, 0.1 * np.sqrt(1 - (x - 0.5) ** 2 / (0.25 - 0.01)), atol=pixel)


def test_measures_of_naca_0012():
    found = {name: value.item() for name, value in describe(naca("0012")).items()}
    expected = {
        "thickness": 0.12,
        "thickness_position": 0.3,
        "camber": 0,
        "area": 0.0822,
        "te_gap": 0.00252,
        "te_angle": 15.5,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01, abs=1e-6)
    assert found["nose_radius"] == pytest.approx(1.1019 * 0.12**2, rel=0.01)


def test_each_fault_is_seen():
    good, x = naca("0012"), torch.tensor(STATIONS).float()
    broken = {
        "surfaces cross": good * torch.where(x > 0.8, -1, 1),
        "second thickness peak": good * (1 - 0.4 * (-(((x - 0.4) / 0.08) ** 2)).exp()),
        "corner": 0.2 * x * (1 - x) * torch.tensor([[[1], [-1]]]),
        "nose off the chord": good + 1.5 * x.sqrt() * (1 - x),
    }
    assert not any(faults(good).values())
    assert all(faults(profile)[name] for name, profile in broken.items())
    rippled = good + 1e-3 * (12 * torch.pi * x).sin()
    assert reversals(rippled)[0].tolist() == [
        referee.inflections(side) for side in referee.sides(selig_points(rippled[0].numpy()))
    ]
    assert reversals(rippled).min() > 3


def test_distances_match_shapely():
    first, second = naca("2412", "3410").split(1)
    exact = referee.closest_pair(selig_points(torch.cat([first, second]).numpy()))
    assert curve_deviation(first, second).hausdorff.item() == pytest.approx(exact, rel=1e-3)
    points = by_arc_length(first, 129)
    assert points.diff(dim=1).norm(dim=2).std() < 2e-4
    shifted = point_set_deviation(points, points + torch.tensor([0, 1e-3]))
    assert torch.cat(shifted).tolist() == pytest.approx([1e-3, 1e-3], rel=1e-3)
