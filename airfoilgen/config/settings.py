"""Everything that decides what a run builds and trains. `presets` holds the values."""

import hashlib
import json
import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from airfoilgen.base.validation import Checked
from airfoilgen.config.schedule import NIGHTLY, check_schedule

Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Recipe = Literal["fast", "paper"]
Preset = Literal["smoke", "quick", "full"]
ModelSize = Literal["xxsmall", "xsmall", "small", "medium", "large", "xlarge", "xxlarge", "xxxlarge"]
EvaluatorSource = Annotated[str, Field(min_length=1)]


def digest(*parts: Any) -> str:
    """A short, stable name for JSON-like values and settings."""
    text = json.dumps(parts, sort_keys=True, default=lambda part: part.model_dump(mode="json"))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class DatasetSettings(Checked):
    seed: Seed = 0
    shards: Annotated[int, Field(ge=0, le=10_000)]
    base_per_shard: Annotated[int, Field(ge=64, le=20_000)]
    augmented_per_shard: Annotated[int, Field(ge=64, le=100_000)]
    # Every n-th of the sections that AeroSandbox installs; 0 for none.
    real_stride: Annotated[int, Field(ge=0)]
    # A folder of the user's own coordinate files.
    library: Path | None = None
    # Augmentation also fills this many steps round the benchmark grid. Guidance pushes samples away from shapes of
    # other classes, so with none beyond the grid it pushes those of the outer classes off it.
    border: Annotated[int, Field(ge=0, le=3)] = 0
    # One more shard for each list of classes, with its augmentation aimed at them. The refresh adds these.
    focus: tuple[tuple[Annotated[int, Field(ge=0, lt=25)], ...], ...] = ()
    # Where the shards live: a folder or an s3:// address. By default, `data` in the workspace.
    store: str | None = None

    @field_validator("store")
    @classmethod
    def _holds_no_secret(cls, store: str | None) -> str | None:
        if store and "@" in store.partition("://")[2]:
            raise ValueError(
                "Prefect would record the credentials in this address; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            )
        return store


class LabelSettings(Checked):
    re: Annotated[float, Field(ge=2e3, le=2.6e8)] = 2e6
    alpha: Annotated[float, Field(ge=-17, le=18)] = 0.0
    n_crit: Annotated[float, Field(ge=0, le=18)] = 9.0
    model_size: ModelSize = "xlarge"
    least_confidence: Share = 0.5


class Optimisation(Checked):
    """One stage's training. `epochs`, where it is set, replaces `steps`."""

    steps: Annotated[int, Field(ge=0)] = 0
    epochs: Count | None = None
    batch: Annotated[int, Field(ge=2, le=65_536)] = 512
    rate: Annotated[float, Field(gt=0, le=1)] = 1e-3
    optimiser: Literal["adam", "adamw", "muon"] = "muon"
    # Adam's first beta.
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    # Whether bf16 may be used, where the machine is faster with it.
    bf16: bool = True

    @property
    def has_steps(self) -> bool:
        return bool(self.epochs or self.steps)

    def step_count(self, rows: int) -> int:
        return self.epochs * math.ceil(rows / self.batch) if self.epochs else self.steps


class Tuning(Optimisation):
    """The weights hold each sample near the untuned model's. More keeps samples varied; less makes them accurate."""

    # Mostly on fine detail, and on the outline's broad shape.
    drift_weight: Annotated[float, Field(ge=0, le=1e4)] = 50.0
    outline_weight: Annotated[float, Field(ge=0, le=1e4)] = 600.0
    # The folder of an ancestor to take that model's place. Without one, each tuning narrows the samples a little more.
    teacher: Path | None = None
    # The steps in which that model samples. If it is itself tuned, give it its own.
    teacher_steps: Annotated[int, Field(ge=1, le=1000)] = 8
    # For a model that takes whole briefs: how many each step has beside its requests, and what their loss weighs.
    briefs: Annotated[int, Field(ge=1, le=65_536)] = 64
    brief_weight: Annotated[float, Field(ge=0, le=1e4)] = 100.0


class AutoencoderSettings(Checked):
    kind: Literal["mlp", "transformer", "none"]
    latent_size: Annotated[int, Field(ge=4, le=512, multiple_of=4)]
    width: Annotated[int, Field(ge=32, le=2048, multiple_of=32)]
    depth: Annotated[int, Field(ge=1, le=24)]
    # The encoder reads every n-th of the outline's points.
    stride: Annotated[int, Field(ge=1, le=4)] = 2
    # The rest is for the transformer. Without the quantiser, points are one-hot encoded.
    quantiser: bool = True
    codebook_size: Annotated[int, Field(ge=2, le=16_384)] = 512
    meta_bins: Annotated[int, Field(ge=2, le=4096)] = 128
    meta_weight: Annotated[float, Field(ge=0)] = 1e-3
    auxiliary_weight: Annotated[float, Field(ge=0)] = 1e-6
    # What the tokens' error is measured in. In their deviations it outweighs those two terms some 1,000 times more.
    token_unit: Literal["deviation", "chord"] = "deviation"

    @model_validator(mode="after")
    def _latent_fits(self) -> Self:
        if self.kind == "mlp" and self.latent_size > 24:
            raise ValueError("latent_size is at most 24 for the mlp, which compresses 26 control values")
        return self


class DiffusionSettings(Checked):
    network: Literal["mlp", "unet"]
    width: Annotated[int, Field(ge=16, le=2048, multiple_of=16)]
    depth: Annotated[int, Field(ge=1, le=24)]
    # With `lift` or `drag`, it is told only that half of a class.
    condition: Literal["ranges", "classes", "lift", "drag"]
    # Whether it takes whole briefs too. Only tuning teaches it those.
    briefs: bool = False
    schedule: Literal["geometric", "linear"]
    predicts: Literal["residual", "noise"]
    sampler: Literal["deterministic", "ancestral"]
    steps: Annotated[int, Field(ge=1, le=1000)]
    # Omega of Eq. 27: 0 is no guidance.
    guidance: Annotated[float, Field(ge=0, le=20)]
    # The noise level under which guidance applies; with none, at every step.
    guidance_below: Annotated[float, Field(gt=0)] | None = None
    null_share: Share = 0.1
    # In training, a shape is never nearer than this share of a range's width to its ends, so samples aim inside.
    margin: Annotated[float, Field(ge=0, le=0.25)] = 0.1
    # With classes: a shape is seldom drawn if noise of this size, as a share of latent_scale, takes it out of its own.
    jolt: Share = 0.0
    # With the linear schedule: training's step is a uniform number to this power. Above 1, low noise comes more often.
    level_power: Annotated[float, Field(ge=1, le=8)] = 1.0
    # Each principal direction of the latent keeps its scale in shape space to this power: 0 whitens fully.
    # With none, the latent is only centred and scaled as a whole.
    latent_power: Share | None = 0.5
    # The spread of the widest direction, against which the schedule's noise is measured.
    latent_scale: Annotated[float, Field(gt=0, le=100)] = 1.0

    @property
    def reads_briefs(self) -> bool:
        """A brief is read as requests, and learnt by tuning the deterministic sampler."""
        return self.briefs and self.condition == "ranges" and self.sampler == "deterministic"


class Architecture(Checked):
    """The part of the settings that a trained model carries with it."""

    autoencoder: AutoencoderSettings
    diffusion: DiffusionSettings

    @model_validator(mode="after")
    def _latent_fits(self) -> Self:
        if self.diffusion.network == "unet" and self.autoencoder.latent_size % 8:
            raise ValueError("the unet needs a latent_size that is a multiple of 8")
        return self


class TrainingSettings(Checked):
    seed: Seed = 0
    quantiser: Optimisation = Optimisation()
    autoencoder: Optimisation
    denoiser: Optimisation
    tuning: Tuning = Tuning()
    # Fine-tuning takes this share of the denoiser's and the tuning's steps.
    fine_tune_share: Annotated[float, Field(gt=0, le=10)] = 0.5
    device: Literal["auto", "cpu", "cuda"] = "auto"
    # Larger datasets are streamed through a window of this many rows.
    rows_in_memory: Annotated[int, Field(ge=100)] = 500_000
    checkpoint_seconds: Annotated[float, Field(ge=0)] = 30.0
    samples_per_class: Annotated[int, Field(ge=2, le=16_384)] = 256


class ReproductionSettings(Checked):
    samples_per_class: Annotated[int, Field(ge=2, le=16_384)] = 1024
    unconditional: Annotated[int, Field(ge=16, le=100_000)] = 8192
    # The share of the autoencoder's steps that each ablation gets.
    ablation_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    # The baseline is tuned by trials of this share of the denoiser's steps.
    trial_share: Annotated[float, Field(gt=0, le=1)] = 0.1
    # The share of those steps that the baseline gets when it is told only the lift, or only the drag.
    half_class_share: Annotated[float, Field(gt=0, le=1)] = 1.0
    trial_samples_per_class: Annotated[int, Field(ge=2, le=16_384)] = 16
    baseline_samples_per_class: Annotated[int, Field(ge=2, le=16_384)] = 1024


class Simulation(Checked):
    """The sections in one shard of the simulate stage."""

    # Optimised designs, and the small changes of each.
    briefs: Annotated[int, Field(ge=0, le=1000)] = 50
    variations: Annotated[int, Field(ge=1, le=100)] = 6
    # From the real sections, and as many again from a library.
    named: Annotated[int, Field(ge=0, le=10_000)] = 110
    # The generator's samples in ordinary flows, and distorted ones over NeuralFoil's whole range.
    samples: Annotated[int, Field(ge=1, le=10_000)] = 50
    wide: Annotated[int, Field(ge=1, le=10_000)] = 40


class CalibrationSettings(Checked):
    seed: Seed = 0
    # A size of stock NeuralFoil, or any evaluator: its name, its folder or its registry address.
    start: EvaluatorSource
    rounds: Annotated[int, Field(ge=1, le=50)]
    # The shards of round 0, and of each later round.
    first_shards: Annotated[int, Field(ge=1, le=1000)]
    shards: Annotated[int, Field(ge=1, le=1000)]
    simulation: Simulation = Simulation()
    training: Optimisation
    # Every round but the last trains for this share of the steps.
    interim_share: Annotated[float, Field(gt=0, le=1)] = 0.15


class Settings(Checked):
    recipe: Recipe
    preset: Preset
    dataset: DatasetSettings
    label: LabelSettings = LabelSettings()
    model: Architecture
    train: TrainingSettings
    # What a model is trained through and scored by: a name, a folder or a registry address. Unset, a model that is
    # fine-tuned or evaluated keeps its own, and a new one takes its recipe's.
    evaluator: EvaluatorSource | None = None
    calibrate: CalibrationSettings
    reproduce: ReproductionSettings = ReproductionSettings()
    # Threads that build shards; by default one per core. With `dask`, "local" or a scheduler's address, Dask does.
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    dask: str | None = None
    # When `serve` runs the refresh, as a cron line in UTC.
    schedule: str | None = NIGHTLY

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, line: str | None) -> str | None:
        if line and line != NIGHTLY:
            check_schedule(line)
        return line

    @property
    def model_name(self) -> str:
        """The name in the MLflow registry."""
        return "airfoilgen" if self.recipe == "fast" else f"airfoilgen-{self.recipe}"
