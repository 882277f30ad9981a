"""A real GPU against the CPU. Without one these are skipped, and test_cuda.py checks what it can."""

from dataclasses import replace

import pytest
import torch

import airfoilgen
from airfoilgen.aero.calibrated import starting_weights
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.calibration.examples import Examples, _calibrated_answers
from airfoilgen.calibration.fitting import fine_tune
from airfoilgen.config.presets import resolve_settings
from airfoilgen.evaluation.evaluate import real_sections
from airfoilgen.evaluation.scores import sample_grid
from airfoilgen.models.generator import Generator
from airfoilgen.storage.dataset import Dataset
from airfoilgen.training import loop
from airfoilgen.training.stages import stages_of, train_stage

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
CPU, GPU = torch.device("cpu"), torch.device("cuda")
STAGES = ("quantiser", "autoencoder", "denoiser", "tuning")


@pytest.fixture
def cpu_noise(monkeypatch):
    """The GPU has random numbers of its own. With the CPU's, both devices take the same steps."""
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.randn(like.shape).to(like))


def data_on(device, workspace):
    return replace(Dataset.open(workspace, preset="smoke").training_data(), device=device)


def saving(folder, log=lambda curve: None):
    return loop.Checkpoints(folder / "evaluator.safetensors", 1e9, log)


def losses(curve):
    return [point["loss"] for point in curve]


def seeded_generator(settings):
    torch.manual_seed(0)
    return Generator(settings.model)


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_each_stage_takes_the_cpus_steps(finished_run, tmp_path, cpu_noise, recipe):
    exact = [f"train.{stage}.{value}" for stage in STAGES for value in ("bf16=false", "optimiser=adamw", "steps=10")]
    settings = resolve_settings("smoke", recipe, None, exact)
    on_cpu, on_gpu = seeded_generator(settings), seeded_generator(settings)
    for stage in stages_of(settings):
        on_gpu.load_state_dict(on_cpu.state_dict())
        expected = train_stage(stage, on_cpu, data_on(CPU, finished_run), settings, tmp_path / "cpu")
        found = train_stage(stage, on_gpu, data_on(GPU, finished_run), settings, tmp_path / "gpu")
        # The quantiser's library draws its first codes on the device.
        if stage != "quantiser":
            assert losses(found) == pytest.approx(losses(expected), rel=0.02), stage


def test_calibration_takes_the_cpus_steps(tmp_path):
    teacher, sections = airfoilgen.load_evaluator("calibrated"), real_sections("train")
    point = OperatingPoint(1e6, torch.linspace(-4, 10, len(sections)))
    with torch.no_grad():
        examples = _calibrated_answers(teacher, teacher.features(sections), point)
    settings = resolve_settings("smoke").calibrate.training.model_copy(update={"optimiser": "adamw"})
    curves = {CPU: [], GPU: []}
    for device, curve in curves.items():
        own = Examples(*(part.to(device) for part in examples))
        fine_tune(starting_weights("small"), own, settings, 0, saving(tmp_path / device.type, curve.extend), teacher)
    assert len(curves[GPU]) == 40 and losses(curves[GPU]) == pytest.approx(losses(curves[CPU]), rel=0.01)


def test_a_seed_gives_the_cpus_samples_and_designs():
    on_cpu, on_gpu = airfoilgen.load(device="cpu"), airfoilgen.load(device="cuda")
    with torch.no_grad():
        expected, found = (sample_grid(each.generator, 64) for each in (on_cpu, on_gpu))
    torch.testing.assert_close(found.ordinates.cpu(), expected.ordinates, atol=1e-4, rtol=0)
    torch.testing.assert_close(found.values.cpu(), expected.values, atol=1e-3, rtol=0)
    brief = {"point": [{"cl": 0.6, "re": 1e6}], "geometry": {"thickness": {"min": 0.12}}}
    expected, found = (each.design(brief).table["drag"][0] for each in (on_cpu, on_gpu))
    assert found == pytest.approx(expected, rel=0.01)
