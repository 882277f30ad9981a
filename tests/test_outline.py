import neuralfoil
import numpy as np
import pytest

from airfoilgen.geometry.naca import naca4, naca5
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import STATIONS, selig_points


def as_points(loop):
    return np.stack([loop.real, loop.imag], axis=-1)


def test_a_symmetric_section_is_its_formula():
    placed = place(naca4(0, 0, 0.12, count=60))
    np.testing.assert_allclose(selig_points(placed.ordinates), naca4(0, 0, 0.12), atol=1e-5)
    np.testing.assert_allclose([*placed.chord, *placed.incidence, *placed.te_gap], [1, 0, 0.00252], atol=1e-9)


def test_size_place_and_angle_come_out():
    loop = naca4(0.04, 0.4, 0.15)[0] @ [1, 1j]
    placed = place([as_points(loop), as_points(240 * loop * np.exp(-1j * np.radians(7)) + 30 - 12j)])
    np.testing.assert_allclose(placed.ordinates[1], placed.ordinates[0], atol=1e-9)
    assert placed.chord[1] == pytest.approx(240 * placed.chord[0])
    assert placed.incidence[1] == pytest.approx(placed.incidence[0] + 7)
    assert placed.te_gap[1] == pytest.approx(placed.te_gap[0])


def test_the_nose_is_found_between_points():
    dense = naca5(0.3, 2, 0.12, count=20001)[0] @ [1, 1j]
    nose = dense[np.abs(dense - 1).argmax()]
    placed = place([np.delete(naca5(0.3, 2, 0.12, count=81)[0], np.s_[1::2], axis=0)])
    assert placed.chord[0] == pytest.approx(abs(1 - nose), abs=3e-5)
    assert placed.incidence[0] == pytest.approx(-np.degrees(np.angle(1 - nose)), abs=0.01)


def test_a_batch_equals_a_loop():
    outlines = [naca4(0.0005 * i, 0.4, 0.1, i % 2, count=15 + i)[0] for i in range(140)]
    together = place(outlines)
    for i in (0, 1, 127, 128, 139):
        for field, alone in zip(together, place([outlines[i]]), strict=True):
            np.testing.assert_allclose(field[i], alone[0], atol=1e-12)


def test_lift_does_not_depend_on_the_point_count():
    def lift(count):
        four = naca4([0, 0.02, 0.04, 0.06, 0.086], [0, 0.4, 0.4, 0.3, 0.485], [0.06, 0.12, 0.24, 0.09, 0.115], 1, count)
        placed = place([*four, *naca5(0.3, [0, 2, 6], 0.12, count=count)])
        return [
            neuralfoil.get_aero_from_coordinates(points, 2 + incidence, 2e6, model_size="xlarge")["CL"][0]
            for points, incidence in zip(selig_points(placed.ordinates), placed.incidence, strict=True)
        ]

    np.testing.assert_allclose(lift(30), lift(200), atol=0.003)


def test_kinks_do_not_ring():
    x = np.linspace(0, 1, 11)
    half = 0.1 * np.minimum(x, 1 - x)
    diamond = np.concatenate([(x + 1j * half)[::-1], (x - 1j * half)[1:]])
    expected = 0.1 * np.minimum(STATIONS, 1 - STATIONS)
    np.testing.assert_allclose(place([as_points(diamond)]).ordinates[0], [expected, -expected], atol=1e-6)


def test_placing_twice_changes_nothing():
    once = place(naca4(0.05, 0.4, 0.14))
    twice = place(selig_points(once.ordinates))
    np.testing.assert_allclose(twice.ordinates, once.ordinates, atol=2e-5)


@pytest.mark.filterwarnings("error")
def test_any_points_give_a_finite_profile_with_a_square_base():
    rng = np.random.default_rng(0)
    folded = naca5(0.9, 0, 0.3)[0]
    outlines = [folded, folded[::-1], folded.repeat(2, axis=0), folded[:100], np.ones((5, 2))]
    placed = place(outlines + [rng.normal(size=(count, 2)) for count in range(3, 60)])
    upper, lower = placed.ordinates[:, 0], placed.ordinates[:, 1]
    assert all(np.isfinite(field).all() for field in placed)
    assert (placed.ordinates[..., 0] == 0).all()
    assert (upper[:, -1] == -lower[:, -1]).all()
    assert (upper >= lower).all()


def test_no_outlines_give_an_empty_batch():
    assert place([]).ordinates.shape == (0, 2, len(STATIONS))
