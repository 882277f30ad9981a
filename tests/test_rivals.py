"""The GANs that `reproduce` sets beside the paper's model."""

import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist

from airfoilgen.config.presets import resolve_settings
from airfoilgen.evaluation.variants import GAN_CHOICES, gan_fault
from airfoilgen.geometry.distance import curve_deviation
from airfoilgen.rivals.bezier import curves_of, kumaraswamy_mixture, profiles_of, rational_bezier
from airfoilgen.rivals.gans import BezierGan
from airfoilgen.rivals.sinkhorn import sinkhorn_divergence
from airfoilgen.rivals.training import gan_sampler, train_gan
from airfoilgen.training.loop import Checkpoints

from support import naca, python, smoke_dataset


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_a_rational_bezier_curve_draws_a_circle():
    controls, weights = torch.tensor([[[1.0, 0], [1, 1], [0, 1]]]), torch.tensor([[1, math.sqrt(0.5), 1]])
    arc = rational_bezier(controls, weights.log(), torch.linspace(0, 1, 9)[None])[0]
    assert arc.norm(dim=1).tolist() == pytest.approx([1] * 9, abs=1e-5)
    assert arc[[0, 4, 8], 0].tolist() == pytest.approx([1, math.sqrt(0.5), 0], abs=1e-5)


def test_the_spacing_of_points_rises_from_0_to_1():
    a, b, shares = 0.5 + 2 * torch.rand(50, 4), 0.8 + 2 * torch.rand(50, 4), torch.rand(50, 4).softmax(1)
    spacing = kumaraswamy_mixture(torch.linspace(1e-9, 1, 40), a, b, shares)
    assert (spacing.diff() > 0).all() and spacing[:, 0].max() < 1e-3 and spacing[:, -1].min() > 0.999


def test_a_profile_survives_being_a_gans_curve():
    profiles = naca("0012", "4415", "23018")
    assert curve_deviation(profiles_of(curves_of(profiles)), profiles).hausdorff.max() < 2e-4


def test_the_divergence_is_that_of_the_best_transport_plan():
    def cost_of_best_plan(moved, fixed):
        """By the primal form: the plan's cost, and its entropy against an even one."""
        costs = cdist(moved, fixed)
        plan = np.exp(-costs / 0.1)
        for axis in [0, 1] * 2000:
            plan /= len(plan) * plan.sum(axis, keepdims=True)
        return (plan * (costs + 0.1 * np.log(plan * plan.size))).sum()

    drawn, real = torch.rand(64, 2), torch.rand(64, 2) + torch.tensor([0.4, 0])
    expected = cost_of_best_plan(drawn, real) - cost_of_best_plan(drawn, drawn) / 2
    assert sinkhorn_divergence(drawn, real, 0.1).item() == pytest.approx(expected, rel=0.01)


def test_the_generators_loss_does_not_train_the_discriminator():
    gan, real = BezierGan(1e-3), curves_of(naca("0012", "4415"))
    gan.prepare(real)
    terms = gan.losses(real, gan.inputs(torch.zeros(2, 2)))
    for term, moved in (("generator", gan.generator), ("discriminator", gan.discriminator)):
        gan.zero_grad()
        terms[term].backward(retain_graph=True)
        assert {w for w in gan.parameters() if w.grad is not None} == set(moved.parameters())


@pytest.mark.parametrize("method", GAN_CHOICES)
def test_training_brings_a_gan_nearer(finished_run, tmp_path, method):
    data, choice = smoke_dataset(finished_run).training_data(), GAN_CHOICES[method][3]

    def fault(steps):
        settings = choice.settings(resolve_settings("smoke", "paper", overrides=[f"train.denoiser.steps={steps}"]))
        saving = Checkpoints(tmp_path / f"{steps}.safetensors", math.inf, lambda curve: None)
        gan = train_gan(lambda: choice.kind(choice.value), data, settings, saving)
        return gan_fault(gan, gan_sampler(gan, data, settings), data, 8)

    assert fault(250) < 0.8 * fault(1)


def test_a_designer_never_imports_the_rivals(tmp_path):
    brief = {"point": [{"cl": 0.5, "re": 1e6}], "geometry": {"thickness": 0.1}}
    code = f"import airfoilgen, sys; airfoilgen.load().design({brief}); print(*sys.modules)"
    modules = python(code, tmp_path).split()
    assert "airfoilgen.design.solve" in modules and "airfoilgen.rivals" not in modules
