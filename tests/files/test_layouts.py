"""The files of wind-turbine codes, CAD programs and worksheets; sections by their usual names; and arrays."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from airfoilgen.base.errors import InputError
from airfoilgen.files.reader import read_section
from airfoilgen.geometry.naca import from_designation, naca4
from airfoilgen.geometry.outline import place

from support import ROOT

FAULTS = ROOT / "tests" / "faults"
LOOP = naca4(0.02, 0.4, 0.12, count=31)[0].round(6)
UPPER, LOWER = LOOP[30::-1], LOOP[30:]
(X, CAMBER), HALF = (UPPER + LOWER).T / 2, np.hypot(*(UPPER - LOWER).T) / 2
COUNT, SIDE = np.arange(1, 62), np.repeat([1, 2], [31, 30])
AERODYN = """\
{count:>22}   NumCoords   ! The number of coordinates in the airfoil shape file (including an extra coordinate).
! ......... x-y coordinates are next if NumCoords > 0 .............
! x-y coordinate of airfoil reference
!  x/c        y/c
 {reference}
! coordinates of airfoil shape
! interpolation to 200 points
!  x/c        y/c"""
AERODYN_HEAD = ["! AirfoilInfo v1.01.x Input File", '"DEFAULT" InterpOrd ! order', "1 NonDimArea ! area/chord^2"]
AERODYN_TABLE = ['"unused" BL_file', "1 NumTabs", "0.75 Re", "90 NumAlf", "! Alpha Cl Cd Cm"]
AERODYN_TABLE += [f"{alpha} {alpha / 100} 0.1 0" for alpha in range(-180, 180, 4)]


def rows(form, *columns):
    return [form.format(*row) for row in np.column_stack(columns)]


@pytest.fixture
def read(tmp_path):
    def write_and_read(*lines):
        (tmp_path / "wing.dat").write_text("\n".join(lines), encoding="utf-8")
        return read_section(tmp_path / "wing.dat")

    return write_and_read


def assert_same_shape(points, expected, tolerance=2e-5):
    placed = place([points, expected])
    np.testing.assert_allclose(*placed.ordinates, rtol=0, atol=tolerance)
    assert placed.incidence[0] == pytest.approx(placed.incidence[1], abs=0.02)


LAYOUTS = {
    "AeroDyn": [AERODYN.format(count=62, reference="0.25 0"), *rows("{}\t{}", LOOP)],
    "AeroDyn, clockwise": [
        AERODYN.format(count=62, reference="0.267063       0"),
        *rows("{:.14e} {:.14e}", LOOP[::-1]),
    ],
    "AeroDyn, miscounted": [AERODYN.format(count=200, reference="0.5 0.01"), *rows("{} {}", LOOP)],
    "AeroDyn, no reference": ["61 NumCoords", *rows("{} {}", LOOP)],
    "AeroDyn, inside its polar": [*AERODYN_HEAD, "62 NumCoords", "0.25 0", *rows("{} {}", LOOP), *AERODYN_TABLE],
    "camber and thickness": ["Station;Thickness;Camber line", *rows("{};{};{}", X, 2 * HALF, CAMBER)],
    "in percent": ["x/c,camber (%),t/c (%)", *rows("{},{},{}", X, 100 * CAMBER, 200 * HALF)],
    "half thickness": ["x y_c y_t", "[-] [-] [-]", *rows("{} {} {}", X, CAMBER, HALF)],
    "a worksheet": [
        "x,yc,dyc/dx,yt,theta,xu,yu,xl,yl",
        *rows("{},{},0.1,{},0.1,{},{},{},{}", X, CAMBER, HALF, UPPER, LOWER),
    ],
    "a worksheet with labels": ["row,theta,xu,yu,xl,yl", *rows("a,0.1,{},{},{},{}", UPPER, LOWER)],
    "surfaces by name": ["x upper\tx lower\ty upper\ty lower", *rows("{0}\t{2}\t{1}\t{3}", UPPER, LOWER)],
    "two units": ["x/c,x (mm),y (mm),y/c", *rows("{0},{2},{3},{1}", LOOP, 200 * LOOP)],
    "two units by suffix": ["x_mm y_mm x_in y_in", *rows("{} {} {} {}", 254 * LOOP, 10 * LOOP)],
    "a unit on each number": rows("{} mm, {} mm, 0 mm", 200 * LOOP),
    "inches": rows("{}in\t{}in", 8 * LOOP),
    "an axis on each number": rows("at point X= {} Y= {} Z= 0.0000", 200 * LOOP),
    "groups": ["#Group Point X Y Z", *rows("{:.0f} {:.0f} {} {} 0", SIDE, COUNT, LOOP), "1 0"],
    "groups, unheaded": rows("{:.0f} {:.0f} {} {} 0", SIDE, COUNT, LOOP),
    "axes in another order": ["z,y,x", *rows("{1},5,{0}", LOOP)],
    "a group last": rows("{},{},{:.0f}", LOOP, SIDE),
    "a label and two units": ["side,x/c,y/c,x mm,y mm", *rows("wing,{},{},{},{}", LOOP, 200 * LOOP)],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, read):
    section = read(*LAYOUTS[layout])
    assert_same_shape(section.points, LOOP, 1e-4)
    assert section.name == "wing"


def test_thickness_alone_is_a_symmetric_section(read):
    assert_same_shape(read("x,thickness", *rows("{},{}", X, 2 * HALF)).points, naca4(0, 0, 0.12, count=31)[0])


@pytest.mark.parametrize("thickness", [1, 0.9, 0.7])
def test_a_blades_root_is_read(read, thickness):
    angle = np.linspace(0, 2 * np.pi, 200)
    ring = np.c_[1 + np.cos(angle), -thickness * np.sin(angle)] / 2
    placed = place([read(AERODYN.format(count=201, reference="0.5 0"), *rows("{:.6f} {:.6f}", ring)).points])
    assert np.ptp(placed.ordinates) == pytest.approx(thickness, abs=1e-3)
    # A circle has no nose, so its chord is known only to one step of the points.
    assert abs(placed.incidence[0]) < (2 if thickness == 1 else 0.1)


@pytest.mark.parametrize("heading", [[], ["x,y,z"]])
@pytest.mark.parametrize("axes", list(permutations(range(3))))
def test_a_noisy_list_in_each_plane(read, axes, heading):
    noise = np.random.default_rng(0).normal(350, 1e-3, len(LOOP))
    assert_same_shape(read(*heading, *rows("{},{},{}", np.c_[200 * LOOP, noise][:, axes])).points, LOOP)


def test_a_list_in_an_oblique_plane(read):
    rng = np.random.default_rng(0)
    for _ in range(20):
        sweep_and_dihedral = Rotation.from_euler("xy", rng.uniform(-35, 35, 2), degrees=True)
        space = sweep_and_dihedral.apply(np.c_[200 * LOOP, np.zeros(61)]) + rng.uniform(-900, 900, 3)
        section = read(*rows("{:.4f} {:.4f} {:.4f}", space[:, rng.permutation(3)]))
        np.testing.assert_allclose(*place([section.points, LOOP]).ordinates, rtol=0, atol=2e-5)
        assert "oblique plane" in section.notes[0]


def test_the_middle_of_a_base_at_either_end_is_left_out(read):
    rng = np.random.default_rng(0)
    for _ in range(60):
        loop = naca4(rng.uniform(0, 0.05), 0.4, rng.uniform(0.1, 0.35), count=80)[0]
        cut = rng.integers(0, 12)
        loop = loop[cut : len(loop) - cut]
        base = loop[0] - loop[-1]
        middle = (loop[0] + loop[-1]) / 2 + rng.uniform(0, 0.5) * np.array([base[1], -base[0]])
        listed = np.vstack([middle, loop] if rng.random() < 0.5 else [loop, middle])
        np.testing.assert_array_equal(read(*rows("{} {}", listed[:: rng.choice([1, -1])])).points, loop)


REFUSALS = {
    "this is a polar": ["alpha,CL,CD", *rows("{},{},0.01", X, 1 + X)],
    "line 4: this is an AeroDyn polar; its outline is in DU25_coords.txt": [
        *AERODYN_HEAD,
        '@"DU25_coords.txt"    NumCoords ! in a file',
        *AERODYN_TABLE,
    ],
    "AeroDyn polar; it holds no outline": [*AERODYN_HEAD, "0 NumCoords", *AERODYN_TABLE],
    "camber and thickness needs both": ["x,y,thickness", *rows("{},{},{}", X, CAMBER, 2 * HALF)],
    "row for the nose": ["x,camber,thickness", *rows("{},{},{}", X, CAMBER, 2 * HALF)[2:]],
    "only one surface": ["x y Cp", *rows("{} {} {}", UPPER, -X)],
    "do not lie in one plane": ["x,y,z", *rows("{},{},{}", LOOP, LOOP[:, 0] ** 2)],
    "line 31: the point 50, 0 lies far": rows("{:g} {:g}", np.insert(LOOP, 30, [50, 0], axis=0)),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_refusal(cause, read):
    with pytest.raises(InputError, match=cause):
        read(*REFUSALS[cause])


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (FAULTS / "stray_last_row.dat", "line 33: the point 100, 0"),
        (FAULTS / "polar_not_outline.txt", "is a polar"),
        (ROOT / "tests" / "files" / "xfoil_polar.txt", "is a polar"),
    ],
)
def test_a_file_is_refused_for_its_real_cause(path, cause):
    with pytest.raises(InputError, match=cause):
        read_section(path)


@pytest.mark.parametrize(
    ("typed", "file"),
    [
        ("Clark Y", "clarky"),
        ("MH 60", "mh60"),
        ("FX 63-137", "fx63137"),
        ("Eppler 387", "e387"),
        ("NACA 63-215", "n63215"),
        ("NACA 63(3)-418", "naca633418"),
        ("NACA 64-618", "naca643618"),
        ("NACA 63A012", "n63012a"),
        ("naca64012", "n64012"),
        ("naca64015", "n64015"),
    ],
)
def test_a_name_as_books_print_it(typed, file):
    np.testing.assert_array_equal(read_section(typed).points, read_section(f"{file}.dat").points)


@pytest.mark.parametrize(
    ("typed", "words"),
    [("ag45", "did you mean ag45"), ("clarck y", "did you mean clarky"), ("naca65012", "65-012 is a six-series")],
)
def test_a_near_miss_is_refused_with_help(typed, words):
    with pytest.raises(InputError, match=words):
        read_section(typed)


@pytest.mark.parametrize("missing", ["./clarky.dat", "clark_y.dat", "wings/e387"])
def test_a_missing_file_is_not_taken_for_a_name(missing):
    with pytest.raises(InputError, match="no such file"):
        read_section(missing)


def test_an_array_is_put_in_order_and_checked():
    points = from_designation("2412")
    np.testing.assert_array_equal(read_section(points[::-1].tolist()).points, points)
    for bad, cause in ((points.T, "the shape is"), (points[:101], "one surface"), (points * [1, np.nan], "NaN")):
        with pytest.raises(InputError, match=cause):
            read_section(bad)
