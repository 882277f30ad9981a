"""The optimiser's parts, and how a caller follows, stops and resumes a search."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info

import airfoilgen
from airfoilgen.aero.evaluators import choose_evaluator
from airfoilgen.aero.kulfan import roughness
from airfoilgen.design import guards
from airfoilgen.design.search import Search
from airfoilgen.design.solvers import Space
from airfoilgen.design.watch import Watch
from airfoilgen.spec.assessment import assess, measure
from airfoilgen.spec.brief import Brief
from airfoilgen.spec.compiling import compile_brief
from airfoilgen.spec.random_briefs import random_brief
from airfoilgen.spec.spec import joined
from airfoilgen.training.briefs import brief_losses

from support import naca

SIMPLE = {"geometry": {"thickness": {"min": 0.11}}, "point": [{"cl": 0.4, "re": 1e6}, {"cl": 0.9, "re": 6e5}]}
EVERY_KIND = {
    "geometry": {"thickness_at": [{"x": 0.3, "min": 0.1}], "area": {"max": 0.09}, "te_angle": {"min": 5}},
    "flap": {"hinge": 0.8},
    "point": [
        {"cl": 0.3, "re": 2e6, "mach": 0.4, "cm": {"min": -0.1}, "cd": {"max": 0.01}},
        {"cl": 0.9, "re": 1e6, "flap": {"min": 0, "max": 8}, "trip_loss": {"max": 0.1}, "cl_max": {"min": 1.3}},
        {"alpha": -2, "re": 1e6, "xtr": 0.1, "cl": {"min": -0.2}},
    ],
}


def spec_of(brief, evaluator):
    return compile_brief(Brief.read(brief), evaluator).spec


@pytest.mark.parametrize("name", ["calibrated", "neuralfoil"])
def test_the_jacobians_match_differences(name):
    evaluator = choose_evaluator(name)
    search = Search(spec_of(EVERY_KIND, evaluator), evaluator, Watch())
    (start,) = search.starts(naca("2412"))
    space = Space(search.problem, start, search.directions, [roughness], [guards.soundness], Watch())
    jacobians, step = space.at(np.zeros(space.size)).jacobians, 2e-3
    ahead, behind = ([space.at(sign * step * unit).values for unit in np.eye(space.size)] for sign in (1, -1))
    for name, jacobian in jacobians._asdict().items():
        differences = np.stack([getattr(a, name) - getattr(b, name) for a, b in zip(ahead, behind, strict=True)], -1)
        error = np.linalg.norm(differences / (2 * step) - jacobian, axis=-1) / np.linalg.norm(jacobian, axis=-1)
        # A few rows are the greatest or least of several figures, and have a kink within the step.
        assert np.mean(error < 0.03) > 0.9 and np.median(error) < 0.01, name


def test_a_batch_of_specs_gives_what_each_gives_alone(model):
    random, ordinates = np.random.default_rng(0), naca("2412", "4415", "0009", "23012").repeat(4, 1, 1)
    specs = [spec_of(random_brief(random), model.evaluator) for _ in ordinates]
    together = assess(ordinates, joined(specs), model.evaluator, rough=True)
    for row, spec in enumerate(specs):
        alone = assess(ordinates[row : row + 1], spec, model.evaluator, rough=True)
        assert together.figure[row].item() == pytest.approx(alone.figure.item(), rel=1e-3)
        assert together.shortfalls[row].sum().item() == pytest.approx(alone.shortfalls.sum().item(), rel=0.02, abs=0.05)


def test_a_mirrored_section_fares_alike_on_the_mirrored_spec(model):
    spec = spec_of(EVERY_KIND, model.evaluator)
    upright = assess(naca("4412"), spec, model.evaluator)
    ordinates, alpha, flap = upright.candidate
    turned = measure(type(upright.candidate)(-ordinates.flip(1), -alpha, -flap), spec.mirrored(), model.evaluator)
    torch.testing.assert_close(turned.shortfalls, upright.shortfalls, atol=0.02, rtol=1e-3)
    torch.testing.assert_close(turned.figure, upright.figure)
    assert upright.shortfalls.any()


def test_a_search_reports_progress_and_leaves_threads_alone(model):
    def own_threads():
        return torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]

    def threads():
        """As the rest of the process sees them."""
        with ThreadPoolExecutor(1) as other:
            return other.submit(own_threads).result()

    model.design(SIMPLE)
    own, before, seen = own_threads(), threads(), []
    model.design(SIMPLE, progress=lambda progress: seen.append((progress.tried, progress.ordinates.shape, threads())))
    assert len(seen) > 2 and seen == [(tried + 1, (2, 101), before) for tried in range(len(seen))]
    assert own_threads() == own


def test_a_search_can_be_cancelled(model):
    cancel, seen = Event(), []

    def stop_at_the_second(progress):
        seen.append(progress.tried)
        if progress.tried == 2:
            cancel.set()

    with pytest.raises(airfoilgen.Cancelled):
        model.design(SIMPLE, progress=stop_at_the_second, cancel=cancel)
    assert seen == [1, 2]


def test_a_search_resumes_from_an_earlier_design(model):
    earlier, seen = model.design(SIMPLE), []
    thicker = model.design({**SIMPLE, "geometry": {"thickness": {"min": 0.113}}}, resume=earlier, progress=seen.append)
    assert np.abs(seen[0].ordinates - earlier.ordinates[0]).max() < 5e-4
    assert thicker.table["thickness"][0] >= 0.113 and np.abs(thicker.ordinates - earlier.ordinates).max() < 5e-3


def test_no_guess_of_alpha_is_taught_to_chase_a_lift_past_stall():
    generator = airfoilgen.load().generator

    def pull(lift):
        generator.zero_grad()
        spec = spec_of({**SIMPLE, "point": [{"cl": lift, "re": 1e5}]}, generator.evaluator)
        brief_losses(generator, spec, bf16=False)["alpha_error"].backward()
        return generator.reader.control[-1].weight.grad.abs().sum()

    assert pull(2.4) == 0 < pull(0.6)
