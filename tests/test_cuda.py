"""The CUDA path, under CUDA's rules on a CPU. That shows where tensors are, and no more."""

from dataclasses import replace

import pytest
import torch

import airfoilgen
from airfoilgen.config.presets import resolve_settings
from airfoilgen.evaluation.evaluate import evaluate_on_split, real_sections
from airfoilgen.models.generator import Generator
from airfoilgen.training.stages import stages_of, train_stage

from cuda_rules import CUDA, cuda_rules
from support import smoke_dataset


class Interrupted(Exception):
    pass


def interrupt(points):
    if points:
        raise Interrupted


def on_cuda():
    model = airfoilgen.load(device="cpu")
    model.generator.to(CUDA)
    return model


@pytest.mark.parametrize("recipe", ["fast", "paper"])
def test_training_resuming_and_scoring(finished_run, tmp_path, recipe):
    stages = ("quantiser", "autoencoder", "denoiser", "tuning")
    short = [f"train.{stage}.{setting}" for stage in stages for setting in ("steps=2", "batch=16")]
    settings = resolve_settings(
        "smoke", recipe, None, [*short, "train.checkpoint_seconds=0", "model.diffusion.steps=2"]
    )
    data = replace(smoke_dataset(finished_run).training_data(), device=CUDA)
    generator = Generator(settings.model)
    real_sections("validation")
    with cuda_rules() as rules:
        for stage in stages_of(settings):
            with pytest.raises(Interrupted):
                train_stage(stage, generator, data, settings, tmp_path, log=interrupt)
            assert [point["step"] for point in train_stage(stage, generator, data, settings, tmp_path)] == [1, 2]
        scores, _ = evaluate_on_split(generator, 2, "validation", data)
        assert generator.device == CUDA and scores["hausdorff"] > 0 and rules.gpu_calls > 1000


def test_generate_and_design():
    brief = {"point": [{"cl": 0.6, "re": 1e6}], "geometry": {"thickness": {"min": 0.12}}}
    with cuda_rules() as rules:
        model = on_cuda()
        assert len(model.generate(cl=0.6, thickness="0.1:0.14", n=2)) == 2 and len(model.design(brief)) == 1
    assert rules.gpu_calls > 100


def test_the_rules_catch_noise_that_is_left_on_the_cpu(monkeypatch):
    monkeypatch.setattr(Generator, "noise", lambda self, count, random=None: torch.randn(count, len(self.space.mean)))
    assert len(airfoilgen.load(device="cpu").generate(cl=0.6, n=2)) == 2
    with cuda_rules(), pytest.raises(RuntimeError, match="same device"):
        on_cuda().generate(cl=0.6, n=2)
