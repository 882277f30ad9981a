import numpy as np
import pytest

from airfoilgen.base.errors import InputError
from airfoilgen.geometry.naca import MEAN_LINES, from_designation, naca4, naca5


def mean_line_and_offset(points):
    loop = points @ [1, 1j]
    upper, lower = loop[len(loop) // 2 :: -1], loop[len(loop) // 2 :]
    return (upper + lower) / 2, (upper - lower) / 2


def test_the_digits_of_2412_are_its_measures():
    mean, offset = mean_line_and_offset(naca4(0.02, 0.4, 0.12, count=1001)[0])
    assert mean.imag.max() == pytest.approx(0.02, abs=1e-6)
    assert mean.real[mean.imag.argmax()] == pytest.approx(0.4, abs=2e-3)
    assert 2 * np.abs(offset).max() == pytest.approx(0.12, abs=1e-4)


@pytest.mark.parametrize("points", [naca4(0.06, 0.3, 0.2, count=1001), naca5(0.45, 7, 0.2, count=1001)])
def test_thickness_is_normal_to_the_mean_line(points):
    mean, offset = mean_line_and_offset(points[0])
    np.testing.assert_allclose(np.angle(offset / np.gradient(mean))[1:], np.pi / 2, atol=1e-3)


def test_each_section_chooses_its_trailing_edge():
    points = naca4(0.02, 0.4, [0.12, 0.12], closed=[False, True])
    np.testing.assert_allclose(np.hypot(*(points[:, 0] - points[:, -1]).T), [0.00252, 0], atol=1e-12)


@pytest.mark.parametrize("line", range(len(MEAN_LINES)))
def test_thin_airfoil_theory_gives_the_design_lift(line):
    mean, _ = mean_line_and_offset(naca5(0.6, line, 0.12, count=2001)[0])
    angle = (np.arange(2000) + 0.5) * np.pi / 2000
    slope = np.diff(mean.imag) / np.diff(mean.real)
    first, second = (2 * np.mean(slope * np.cos(n * angle)) for n in (1, 2))
    name = MEAN_LINES[line].name
    assert np.pi * first == pytest.approx(0.6, rel=0.03)
    assert mean.real[mean.imag.argmax()] == pytest.approx(int(name[1]) / 20, abs=3e-3)
    # The reflexed lines were drawn to have no pitching moment.
    assert (abs(np.pi / 4 * (second - first)) < 5e-3) == name.endswith("1")


def test_a_designation_is_its_parameters():
    np.testing.assert_array_equal(from_designation("0012"), naca4(0, 0.5, 0.12)[0])
    np.testing.assert_allclose(from_designation("43112"), naca5([0.3, 0.6], [0, 6], 0.12)[1], atol=1e-15)


@pytest.mark.parametrize(
    ("digits", "cause"),
    [("241", "four or five"), ("24x2", "four or five"), ("2400", "zero"), ("2012", "second"), ("21112", "mean line")],
)
def test_a_designation_that_means_nothing_is_refused(digits, cause):
    with pytest.raises(InputError, match=cause):
        from_designation(digits)
