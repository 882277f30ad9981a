"""The parts of training, without Prefect or MLflow."""

from pathlib import Path

import pytest
import torch

import airfoilgen
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.config.presets import resolve_settings
from airfoilgen.evaluation.scores import exact_targets, reconstruction
from airfoilgen.geometry.csrep import sweep
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.bundle import PACKAGED
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.training import loop
from airfoilgen.training.briefs import brief_losses, random_specs
from airfoilgen.training.muon import SingleMuon
from airfoilgen.training.requests import Requests, stays_in_class
from airfoilgen.training.stages import stages_of, train_stage
from airfoilgen.training.start import starting_bundle

from support import ROOT, smoke_dataset


@pytest.fixture(scope="module")
def dataset(finished_run):
    return smoke_dataset(finished_run)


def trained(dataset, folder, *overrides, recipe="fast"):
    settings = resolve_settings("smoke", recipe, overrides=overrides)
    generator, data = starting_bundle(settings, dataset.lineage(), None, "train").generator, dataset.training_data()
    for stage in stages_of(settings):
        train_stage(stage, generator, data, settings, folder)
    return generator


def test_stages_of_no_steps_still_take_their_scales_from_the_data(dataset, tmp_path):
    none = [f"train.{stage}.steps=0" for stage in ("quantiser", "autoencoder", "denoiser", "tuning")]
    generator, shapes = trained(dataset, tmp_path, *none), dataset.training_data().split("validation")
    assert reconstruction(generator, shapes.ordinates)["hausdorff"] < 3e-3 and generator.variation.abs().max() > 0
    quantiser = trained(dataset, tmp_path, *none, recipe="paper").autoencoder.points
    assert len(quantiser.indices(shapes.outline[:, ::4]).unique()) > 16


def test_a_users_steps_win_over_a_presets_epochs():
    assert resolve_settings("full", "paper", overrides=["train.denoiser.steps=7"]).train.denoiser.step_count(9999) == 7


def test_a_damaged_checkpoint_costs_its_stage_and_no_more(dataset, tmp_path):
    short = "train.autoencoder.steps=2", "train.denoiser.steps=2", "train.tuning.steps=0"
    whole = trained(dataset, tmp_path, *short).state_dict()
    (tmp_path / "denoiser.safetensors").write_bytes(b"damaged")
    assert all(whole[name].equal(weights) for name, weights in trained(dataset, tmp_path, *short).state_dict().items())


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_each_training_request_is_met_by_its_own_shape(dataset, recipe):
    torch.manual_seed(0)
    shapes, generator = dataset.training_data().window(), Generator(resolve_settings("smoke", recipe).model)
    rows, wanted = Requests(shapes, shapes.kulfan, shapes.thickness, generator).draw(2000)
    own, others = (assess(sweep(shapes.csrep[r]).ordinates, wanted, neuralfoil()).values for r in (rows, rows.roll(1)))
    assert wanted.miss(own).abs().max() < 0.1
    assert (wanted.miss(others).abs() > 1).any(1).float().mean() > 0.7


def test_shapes_that_a_jolt_takes_out_of_their_class_are_seldom_drawn(dataset, tmp_path):
    none = [f"train.{stage}.steps=0" for stage in ("autoencoder", "denoiser", "tuning")]
    generator = trained(dataset, tmp_path, *none, "model.diffusion.condition=classes", "model.diffusion.jolt=0.03")
    shapes = dataset.training_data().window()
    latents = generator.autoencoder.encode(shapes.outline).detach()

    def share_that_stays(own_latents):
        torch.manual_seed(0)
        rows, wanted = Requests(shapes, shapes.kulfan, shapes.thickness, generator, own_latents).draw(4000)
        rows, classes = rows[wanted.is_asked.any(1)], shapes.grid_class[rows[wanted.is_asked.any(1)]]
        return stays_in_class(generator, latents[rows], classes).float().mean(), len(classes.unique())

    (plain, plain_classes), (steady, steady_classes) = share_that_stays(None), share_that_stays(latents)
    assert 1 - steady < 0.85 * (1 - plain) and steady_classes == plain_classes


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_in_single_precision_takes_torchs_steps(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = start.clone().requires_grad_(), start.clone().requires_grad_()
    optimisers = SingleMuon([ours], 0.01, 0.1), torch.optim.Muon([theirs], 0.01, 0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(10, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.02 * (theirs - start).norm()


def test_a_checkpoint_goes_on_where_the_hardware_splits_the_optimisers_otherwise(tmp_path, monkeypatch):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(130, 130), torch.nn.Linear(130, 1))
    settings, inputs = resolve_settings().train.denoiser, torch.randn(64, 130)
    saving = loop.Checkpoints(tmp_path / "stage.safetensors", 0, lambda curve: None)

    def train(has_bf16, steps):
        monkeypatch.setattr(loop, "bf16_is_faster", lambda device: has_bf16)
        return loop.optimise(
            network, lambda done: {"loss": network(inputs).square().mean()}, settings, steps, 0, saving
        )

    first, whole = train(False, 3), train(True, 12)
    assert whole[:3] == first and len(whole) == 12 and whole[-1]["loss"] < first[-1]["loss"]


def test_tuning_lowers_the_miss(dataset, tmp_path):
    def miss(steps):
        # The second call finds the earlier stages' checkpoints.
        generator = trained(dataset, tmp_path, f"train.tuning.steps={steps}", *unanchored)
        found = assess(sample_profiles(generator, wanted, 0), wanted, generator.evaluator)
        return wanted.miss(found.values).abs().log1p().mean()

    # The untuned model of this size is so poor that holding samples near its own would hold them off target.
    unanchored = "train.tuning.drift_weight=0", "train.tuning.outline_weight=0", "model.diffusion.briefs=false"
    wanted = exact_targets(dataset.training_data().split("validation").ordinates, neuralfoil(), 512)
    untuned = miss(0)
    assert miss(80) < 0.9 * untuned


def test_tuning_lowers_the_cost_of_new_briefs(dataset, tmp_path):
    def cost(steps):
        generator = trained(dataset, tmp_path, f"train.tuning.steps={steps}", "train.tuning.briefs=16")
        torch.manual_seed(0)
        return brief_losses(generator, random_specs(64, 99, generator.evaluator), bf16=False)["briefs"].item()

    untuned = cost(0)
    # The cost is a logarithm of drag, with a price on each miss.
    assert cost(40) < untuned - 0.1


def test_tuning_can_stay_near_an_ancestor_and_no_stranger(dataset, tmp_path):
    data, parent = dataset.training_data(), airfoilgen.load(device="cpu")
    with torch.no_grad():
        parent.generator.denoiser.network.blocks[-1].bias += 0.2
    parent.save(tmp_path / "parent")

    def first_drift(teacher):
        overrides = ["train.tuning.steps=1", "train.tuning.teacher_steps=2", f"train.tuning.teacher={teacher}"]
        generator, settings = (
            airfoilgen.load(tmp_path / "parent").generator,
            resolve_settings("smoke", None, None, overrides),
        )
        return train_stage("tuning", generator, data, settings, tmp_path / Path(teacher).name, fresh=False)[0]["drift"]

    assert first_drift("none") < 1e-6 < first_drift(PACKAGED)
    with pytest.raises(airfoilgen.InputError, match="another autoencoder"):
        first_drift(ROOT / "tests" / "formats" / "model-2")
