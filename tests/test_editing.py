"""What the page asks of the API."""

import numpy as np
import pytest

from airfoilgen import InputError
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.api.confirming import xfoil_polar
from airfoilgen.api.editing import GRIPS, Grip, Shape, judge, repair, sample
from airfoilgen.api.fluids import conditions
from airfoilgen.files.reader import named_section, section_from
from airfoilgen.geometry.stations import selig_points

import referee
from support import SAMPLES

BRIEF = {"geometry": {"thickness": {"min": 0.11}}, "point": [{"cl_band": [0.4, 0.6], "re": 1e6}]}


def shape_of(name):
    return Shape.of_section(named_section(name))


@pytest.fixture(scope="module")
def designs(model):
    return model.design(BRIEF)


def test_200_random_drags_in_a_row_each_leave_a_valid_section():
    random, shape, moved = np.random.default_rng(0), shape_of("e387"), 0
    for _ in range(200):
        distance = random.choice([-1, 1]) * 10 ** random.uniform(-3, 0)
        before, shape = shape, shape.pulled(GRIPS[random.integers(len(GRIPS))], distance, random.uniform(0.06, 0.6))
        assert referee.defects(selig_points(shape.ordinates).round(8)) == []
        moved += np.abs(shape.ordinates - before.ordinates).max() > 1e-4
    assert moved > 120


@pytest.mark.parametrize("number", range(len(GRIPS)))
def test_a_grip_follows_the_hand_and_the_tail_keeps_its_gap(number):
    shape = shape_of("naca2412")
    pulled = shape.pulled(GRIPS[number], 0.003, reach=0.2)
    _, rise, growth = pulled.grips()[number] - shape.grips()[number]
    assert (rise, growth) == pytest.approx((0.003, 0) if GRIPS[number].part == "spine" else (0, 0.003), abs=1e-4)
    assert pulled.measures()["te_gap"] == pytest.approx(shape.measures()["te_gap"], abs=5e-5)


def test_a_design_is_judged_as_design_found_it(model, designs):
    judged = judge(model, BRIEF, Shape.of_design("", designs))
    assert judged.table["met"][0] and judged.table["drag"][0] == pytest.approx(designs.table["drag"][0], rel=1e-3)


def test_a_repair_mends_what_was_missed_and_keeps_the_rest_of_the_edit(model, designs):
    design = Shape.of_design("", designs)
    edited = design.pulled(Grip("spine", 0.6), 0.01, 0.3).pulled(Grip("circle", 0.55), -0.004, 0.4)
    missed = judge(model, BRIEF, edited).details["checks"].filter(met=False)["requirement"].to_list()
    repaired = repair(model, BRIEF, edited)
    assert "thickness" in missed and referee.depth(repaired.coordinates[0]).max() >= 0.11
    assert repaired.table["camber"][0] == pytest.approx(edited.measures()["camber"], abs=0.003)
    assert np.abs(repaired.ordinates[0] - edited.ordinates).mean() < np.abs(design.ordinates - edited.ordinates).mean()


def test_the_quick_sample_is_the_raw_one(model):
    brief = {"point": [{"cl": 0.3, "re": 3e5, "n_crit": 5}, {"cl_band": [0.9, 1.1], "re_sqrt_cl": 2e5}]}
    shape, (first, second) = sample(model, brief)
    assert np.array_equal(shape.ordinates, model.design(brief, raw=True).ordinates[0])
    assert (first["re"], first["n_crit"], second["re"], second["n_crit"]) == pytest.approx((3e5, 5, 2e5, 9))


def test_with_references_no_path_is_read(model, tmp_path, monkeypatch):
    content = (SAMPLES / "selig.dat").read_bytes()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "naca0021").write_bytes(content)

    def thickness(reference, **references):
        checks = model.design({**BRIEF, "reference": reference}, raw=True, references=references).details["checks"]
        return checks.filter(requirement="thickness")["reference"][0]

    assert thickness("naca0021") == pytest.approx(0.21, abs=1e-3)
    assert thickness("mine", mine=section_from(content, "mine.dat")) < 0.2
    with pytest.raises(InputError, match="no such NACA designation"):
        thickness(str(SAMPLES / "selig.dat"))


@pytest.mark.parametrize(
    ("altitude", "viscosity", "sound"), [(0, 1.461e-5, 340.3), (5e3, 2.212e-5, 320.5), (15e3, 7.34e-5, 295.1)]
)
def test_air_is_the_standard_atmosphere(altitude, viscosity, sound):
    assert conditions("air", 50, 2, altitude) == (
        pytest.approx(100 / viscosity, rel=2e-3),
        pytest.approx(50 / sound, rel=1e-3),
        None,
    )


def test_water_gives_the_hydrofoil_example_its_numbers():
    re, mach, least_cp = conditions("sea water", speed=31 * 0.5144, chord=0.2, level=0.3)
    assert (re, mach, least_cp) == (pytest.approx(2.8e6, rel=0.05), 0, pytest.approx(-0.78, abs=0.01))
    with pytest.raises(InputError, match="speed is 0"):
        conditions("air", 0, 1)


def test_xfoil_gives_its_polar_in_parts():
    parts = list(xfoil_polar(shape_of("naca0012").ordinates, OperatingPoint(re=1e6), -2, 2))
    polar, share = parts[-1]
    assert share == 1 and polar["alpha"].tolist() == np.arange(-2, 2.5, 0.5).tolist()
    assert polar["cl"] == pytest.approx(0.107 * polar["alpha"], abs=0.005)
    assert polar["cd"][4] == pytest.approx(0.0054, abs=2e-4)
