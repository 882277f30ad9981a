"""What briefs say, judged by XFoil, and the briefs that once gave a wrong result or a misleading message."""

import re
import tomllib

import numpy as np
import polars as pl
import pytest
import shapely
import torch

import airfoilgen
from airfoilgen.aero.polars import stall_of
from airfoilgen.files.reader import read_section
from airfoilgen.geometry.flap import deflected
from airfoilgen.geometry.usable import convexity
from airfoilgen.report.reference import best_real_section
from airfoilgen.spec.quantities import QUANTITIES
from airfoilgen.spec.stall import stall_figures

import referee
import truth
from random_briefs import random_brief
from support import ROOT, naca, read_dat

FAULTS, BRIEFS = ROOT / "tests" / "faults", ROOT / "benchmarks" / "briefs"
THICK = {"thickness": {"min": 0.11}}


def brief_in(path):
    return tomllib.loads(path.read_text())


def in_xfoil(brief, designs):
    return truth.judge_truth(brief, designs.coordinates[0], designs.details["points"]["flap"].to_list())


def of_shape(name, designs):
    return QUANTITIES[name].measure(torch.from_numpy(designs.ordinates))[0].item()


@pytest.mark.parametrize("objective", ["glide", "sink"])
def test_downforce_is_made_with_little_drag(model, objective):
    brief = brief_in(FAULTS / "downforce_glide.toml") | {"objective": objective}
    assert in_xfoil(brief, model.design(brief))["drag"] <= 0.0070


def test_stall_is_the_first_peak_after_which_lift_falls():
    lift = torch.tensor([0.2, 0.6, 0.59, 1.0, 1.2, 1.0, 1.1, 1.6, 1.7])
    assert stall_of(lift) == pytest.approx((4, 1.2))
    assert stall_of(lift[:5]) == pytest.approx((4, 1.2))


@pytest.mark.parametrize("name", ["downforce_stall_margin", "propeller_stall", "kitefoil_cp_min"])
def test_limits_on_stall_and_suction_hold_in_xfoil(model, name):
    brief = brief_in(FAULTS / f"{name}.toml")
    designs = model.design(brief)
    verdict = in_xfoil(brief, designs)
    assert verdict["missed"] == []
    for ours, theirs in zip(designs.details["points"].to_dicts(), verdict["points"], strict=True):
        assert ours["cp_min"] == pytest.approx(theirs["cp_min"], rel=0.1)
        if name == "downforce_stall_margin":
            assert ours["stall_margin"] == pytest.approx(theirs["stall_margin"], abs=3)


@pytest.mark.parametrize("name", ["centreboard", "flapped_glider", "rotor"])
def test_flaps_mach_and_suction_peaks_hold_in_xfoil(model, name):
    brief = brief_in(BRIEFS / f"{name}.toml")
    designs = model.design(brief)
    verdict = in_xfoil(brief, designs)
    assert verdict["missed"] == [] and designs.table["drag"][0] == pytest.approx(verdict["drag"], rel=0.03)


def test_the_deflected_sections_are_written_and_act_as_xfoils_own_flap(model, tmp_path):
    brief = brief_in(BRIEFS / "flapped_glider.toml")
    model.design(brief).save(tmp_path)
    fast, _, _, slow = pl.read_csv(tmp_path / "points.csv").to_dicts()
    assert -4 <= fast["flap"] < -0.5 and 3 < slow["flap"] <= 10
    (written,) = tmp_path.glob(f"flaps/design-01-down-{slow['flap']:.1f}.dat")
    flow = {"re": slow["re"], "hinge": 0.75}
    ours = truth.at_lift(read_dat(written), flow, 1.05)
    theirs = truth.at_lift(read_dat(tmp_path / "design-01.dat"), {**flow, "flap": round(slow["flap"], 1)}, 1.05)
    assert ours["alpha"] == pytest.approx(theirs["alpha"], abs=0.1) and ours["cd"] == pytest.approx(
        theirs["cd"], rel=0.03
    )
    model.design({**brief, "point": brief["point"][1:2]}).save(tmp_path, overwrite=True)
    assert not list(tmp_path.glob("flaps/*"))


def test_a_deflected_section_never_crosses_itself():
    random = np.random.default_rng(0)
    for profile in naca("0006", "2412", "6424").numpy().repeat(40, 0):
        flap, hinge, height = random.uniform(-25, 25), random.uniform(0.6, 0.9), random.choice([0, 0.5, 1])
        points = deflected(profile, flap, hinge, height)
        assert shapely.is_simple(shapely.linestrings(points)) and np.hypot(*np.diff(points, axis=0).T).min() > 1e-4
        assert np.sign((points[0] + points[-1])[1]) == -np.sign(flap) or abs(flap) < 0.5


def test_a_supersonic_point_is_avoided_or_told_of(model):
    avoided = model.design({"geometry": THICK, "point": [{"cl": 0.5, "re": 3e6, "mach": 0.65}]})
    assert truth.at_lift(avoided.coordinates[0], {"re": 3e6, "mach": 0.65}, 0.5)["cp_min"] > -1.01
    told = model.design({"geometry": {"thickness": {"min": 0.16}}, "point": [{"cl": 0.7, "re": 3e6, "mach": 0.7}]})
    assert any("locally supersonic" in note for note in told.notes)


def test_xfoil_overrules_a_surrogate_that_passes_a_design_wrongly(stock, recwarn):
    turn = {"cl": 0.5, "re": 2e6, "n_crit": 3, "weight": 0.1, "cp_min": {"min": -1.8}}
    brief = {"geometry": {"thickness": 0.1}, "point": [{"cl": 0.1, "re": 2e6, "n_crit": 3}, turn]}
    assert any("cp_min" in missed for missed in in_xfoil(brief, stock.design(brief))["missed"])
    # Stock NeuralFoil cannot see the peak, so the correction may fail. It may not pass wrongly.
    designs = stock.design(brief, xfoil=True)
    if len(designs):
        assert in_xfoil(brief, designs)["missed"] == []
    else:
        assert "XFoil passes none" in designs.shortfall and "cp_min" in designs.shortfall


def test_xfoil_judges_a_point_of_no_weight(model):
    points = [{"cl": 0.3, "re": 1e6}, {"cl": 0.8, "re": 8e5, "weight": 0, "cm": -0.06, "cd": {"max": 0.008}}]
    designs = model.design({"geometry": THICK, "point": points}, xfoil=True)
    theirs = truth.at_lift(designs.coordinates[0], points[1], 0.8)
    assert theirs["cm"] == pytest.approx(-0.06, abs=6e-4) and theirs["cd"] <= 0.008
    assert designs.details["points"]["xfoil_cp_min"][1] == pytest.approx(theirs["cp_min"], rel=0.01)


def test_an_impossible_lift_is_named_and_no_guard_is_blamed(model):
    with pytest.warns(airfoilgen.NotMetWarning) as caught:
        model.design(FAULTS / "impossible_lift.toml")
    cause = str(caught[0].message).partition(". The closest")[0]
    assert "point 3 cl 2.6" in cause and "confidence" not in cause and "reversals" not in cause


def test_no_note_doubts_a_confidence_that_the_design_has(model):
    designs = model.design(FAULTS / "false_note.toml")
    assert designs.table["confidence"][0] >= 0.9 and not any("confidence" in note for note in designs.notes)


@pytest.mark.parametrize("name", ["blade_30", "flatback_stall"])
def test_the_best_real_section_is_of_like_thickness(model, name, recwarn):
    designs = model.design(FAULTS / f"{name}.toml")
    designs = designs if len(designs) else designs.missed
    real = best_real_section(designs.compiled.spec, torch.from_numpy(designs.ordinates[0]), model.evaluator)
    if real:
        assert referee.depth(read_section(real.name).points).max() == pytest.approx(
            designs.table["thickness"][0], rel=0.15
        )
    assert real or name == "flatback_stall"


def test_a_change_from_nothing_is_not_given_as_a_share(model):
    brief = {"objective": "lift", "geometry": THICK, "point": [{"alpha": 0, "re": 1e6}]}
    assert not re.search(r"\d{4}%", " ".join(notes := model.design(brief, start="naca0012").notes))
    assert "Better: lift 0 to 0." in notes[0]


def test_an_improved_section_stays_near_and_says_what_got_worse(model):
    designs = model.design(FAULTS / "from_naca4415.toml", start="naca4415")
    verdicts = dict(designs.details["changes"].select("quantity", "verdict").rows())
    assert designs.table["thickness"][0] < 0.162 and verdicts["drag"] == "better"
    worse = [quantity for quantity, verdict in verdicts.items() if verdict == "worse"]
    assert worse and all(quantity in " ".join(designs.notes).partition("Worse:")[2] for quantity in worse)


def test_the_defaults_keep_a_shape_buildable_and_can_be_waived(model):
    blade = model.design(FAULTS / "blade_24.toml")
    assert of_shape("hollow", blade) <= 0.1 and any(note.startswith("Tripped") for note in blade.notes)
    brief = brief_in(FAULTS / "hand_launch_root.toml")
    plain = model.design(brief)
    waived = model.design({**brief, "geometry": brief["geometry"] | {"tail_curvature": {"max": 100}}})
    straight = model.design({**brief, "geometry": brief["geometry"] | {"tail_curvature": {"max": 0.3}}})
    bends = [convexity(torch.from_numpy(d.ordinates))[0, :, 90].abs().max() for d in (straight, plain, waived)]
    assert bends[0] <= 0.3 and bends[1] <= 0.8 < bends[2] and of_shape("rear_thickness", plain) >= 0.8


def test_a_dent_is_a_hollow_and_undercamber_is_not():
    dented, x = naca("2412"), torch.linspace(0, np.pi, 101).cos().neg().add(1) / 2
    dented[0, 1] += 0.006 * (-(((x - 0.15) / 0.08) ** 2)).exp()
    undercambered = torch.from_numpy(airfoilgen.fit("e423").ordinates)
    hollows = QUANTITIES["hollow"].measure(torch.cat([dented, undercambered]))
    assert hollows[0] > 0.3 and hollows[1] < 0.1 and convexity(undercambered)[0, 1, 35] < -0.2


def test_the_drag_beside_the_points_counts_unless_it_is_waived(model):
    def cliffs(**guards):
        results = (model.design({**random_brief(seed), "guards": guards}) for seed in range(18))
        return sum(advice.finding.startswith("Drag rises by") for designs in results for advice in designs.advice)

    assert cliffs() < 0.7 * cliffs(beside=0.0)


def test_advice_is_a_point_that_mends_what_it_tells_of(model):
    drag_ratios = []
    for cl, reynolds in ((0.5, 5e6), (0.5, 2e6), (0.4, 3e6), (0.6, 4e6), (0.3, 6e6)):
        brief = {"geometry": THICK, "point": [{"cl": cl, "re": reynolds}], "guards": {"beside": 0.0}}
        first = model.design(brief)
        cliff = next(advice for advice in first.advice if advice.finding.startswith("Drag rises by"))
        (added,) = tomllib.loads(str(cliff).partition("brief:")[2])["point"]
        assert abs(added["cl"] - cl) == pytest.approx(0.1) and str(cliff) in first.notes
        second = model.design({**brief, "point": [*brief["point"], added]})
        before, after = (truth.at_lift(each.coordinates[0], added, added["cl"]) for each in (first, second))
        assert after, "XFoil must solve the mended section"
        # On the cliff itself, XFoil does not always converge.
        if before:
            drag_ratios.append(after["cd"] / before["cd"])
    assert len(drag_ratios) >= 3 and np.median(drag_ratios) < 0.7 and max(drag_ratios) < 1


@pytest.mark.parametrize(
    "points",
    [
        [{"cl": 0.4}, {"cl": 0.7}],
        [{"cl_band": [0.3, 0.7]}],
        [{"cl": 0.5, "stall_margin": {"min": 4}}, {"cl": -0.2, "trip_loss": {"max": 0.2}}, {"alpha": 3}],
    ],
)
def test_points_that_all_have_the_default_flow_design_like_any_others(model, points):
    default, beside = (
        model.design({"geometry": THICK, "point": [{**point, "re": reynolds} for point in points]}, start="naca2412")
        for reynolds in (2e6, 2.0001e6)
    )
    assert default.table["drag"][0] == pytest.approx(beside.table["drag"][0], rel=0.02)
    assert len(model.design({"geometry": THICK, "point": [{**point, "re": 2e6} for point in points]}, n=2)) == 2


def test_a_band_has_the_mean_drag_and_holds_its_limits_all_along(model):
    point = {"cl_band": [0.2, 0.8], "re_sqrt_cl": 3e5, "cm": {"min": -0.04}}
    designs = model.design({"geometry": THICK, "point": [point]})
    lifts = np.linspace(0.23, 0.77, 10)
    found = [truth.at_lift(designs.coordinates[0], {"re": 3e5 / cl**0.5}, cl) for cl in lifts]
    assert np.mean([row["cd"] for row in found]) == pytest.approx(designs.table["drag"][0], rel=0.03)
    assert min(row["cm"] for row in found) > -0.042


@pytest.mark.parametrize(("key", "most"), [("stall_drop", 0.08), ("trip_loss", 0.06)])
def test_a_limit_on_a_loss_of_lift_binds(model, key, most):
    point = {"cl": 1.0, "re": 4e5 if key == "stall_drop" else 2e6}
    loose, held = (model.design({"geometry": THICK, "point": [{**point, key: {"max": m}}]}) for m in (2, most))
    assert held.details["points"][key][0] <= most < loose.details["points"][key][0]
    if key == "trip_loss":
        clean, rough = airfoilgen.analyze(
            held.coordinates[0], re=2e6, alpha=held.details["points"]["alpha"][0], xtr=[1, 0.05], xfoil=True
        )["xfoil_cl"]
        assert clean - rough <= most + 0.01


def test_each_surface_has_its_own_reversals(model):
    brief = brief_in(BRIEFS / "flying_wing.toml")
    brief["geometry"]["max_reversals"] = {"upper": 1, "lower": 0}
    upper, lower = map(referee.inflections, referee.sides(model.design(brief).coordinates[0]))
    assert upper <= 1 and lower == 0


def test_a_limit_can_be_the_references_and_the_reference_has_its_best_flaps(model, tmp_path):
    np.savetxt(tmp_path / "mine.dat", read_section("e387").points)
    (tmp_path / "brief.toml").write_text(
        'reference = "mine.dat"\n[geometry]\nthickness = "reference"\n[flap]\nhinge = 0.75\n'
        "[[point]]\ncl = 0.1\nre = 3e5\nflap = { min = -8, max = 8 }\n"
        '[[point]]\ncl = 0.8\nre = 2e5\ncm = { min = "reference" }\n'
    )
    designs = model.design(tmp_path / "brief.toml")
    fast, slow = designs.details["points"].to_dicts()
    assert designs.table["thickness"][0] == pytest.approx(0.0907, abs=3e-4) and slow["cm"] >= slow["reference_cm"]
    drags = airfoilgen.compare("e387", re=3e5, cl=0.1, flap=list(range(-8, 9)))["cd_at_0.1"]
    assert any(note.startswith("mine met every limit") for note in designs.notes)
    assert fast["reference_flap"] < -1 and fast["reference_cd"] == pytest.approx(drags.min(), rel=0.02)


@pytest.mark.parametrize(
    ("point", "words"),
    [
        ({"weight": 1e308}, "point 1.weight"),
        ({"flap": 5}, "say where it is hinged"),
        ({"re_sqrt_cl": 1e5}, "re or re_sqrt_cl, and not both"),
        ({"cl_band": [0.2, 0.7]}, "no room for cl"),
        ({"mach": 0.9}, "point 1.mach"),
        ({"cm": "reference"}, "the brief names none"),
        ({"cl": -0.5, "cl_max": {"min": 1.2}}, "the negative peak"),
    ],
)
def test_a_point_that_makes_no_sense_is_refused(model, point, words):
    with pytest.raises(airfoilgen.InputError, match=words):
        model.design({"point": [{"cl": 0.5, "re": 1e6, **point}]})


def test_symmetry_is_named_where_it_is_in_the_way(model):
    brief = {"geometry": {**THICK, "symmetric": True, "camber": {"min": 0.03}}, "point": [{"cl": 0.5, "re": 1e6}]}
    with pytest.warns(airfoilgen.NotMetWarning, match=r"together: camber at least 0\.03; symmetric = true\."):
        model.design(brief)


def test_no_limit_counts_on_lift_beyond_a_plateau():
    angles = torch.arange(-1.0, 12)[:, None]
    lift = torch.tensor([0.8, 0.9, 1.0, 1.1, 1.1, 1.1, 1.15, 1.25, 1.35, 1.45, 1.5, 1.45, 1.3])[:, None]
    held = stall_figures(angles, lift, torch.full_like(lift, 0.01), torch.ones(1), step=1.0)
    value, margin = held["stall_margin"]
    assert value.item() == pytest.approx(9) and (value - margin).item() == pytest.approx(2.5, abs=0.3)


def test_lift_still_rises_beyond_the_last_point(model):
    brief = random_brief(6074)
    designs, last = model.design(brief), brief["point"][-1]
    alpha, lift = designs.details["points"].select("alpha", "cl").row(-1)
    beyond = airfoilgen.analyze(designs.coordinates[0], re=last["re"], alpha=alpha + 2)["cl"][0]
    assert beyond > lift + 0.03 and designs.table["drag"][0] == pytest.approx(
        in_xfoil(brief, designs)["drag"], rel=0.03
    )


def test_a_limit_on_stall_does_not_drive_the_search_to_a_turbulent_section(model):
    brief = random_brief(8019)
    assert model.design(brief).table["drag"][0] < 1.15 * model.design(brief, 8, raw=True).table["drag"].min()
