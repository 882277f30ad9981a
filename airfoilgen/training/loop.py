"""The one training loop.

Each step seeds the random numbers from its own number, so a run resumed from a checkpoint takes exactly the steps
that an unbroken run would.
"""

import json
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn

from airfoilgen.base.atomic import write_atomically
from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import bf16_is_faster, keep_freed_memory
from airfoilgen.base.progress import progress_bar
from airfoilgen.config.settings import Optimisation
from airfoilgen.models.layers import Exact
from airfoilgen.training.muon import SingleMuon

# Given the share of training done, the `loss` of a fresh batch, with any other terms to log.
Objective = Callable[[float], dict[str, Tensor]]
# The mean of each term over an interval, with the `step` that ends it.
Curve = list[dict[str, float]]

_CURVE_POINTS = 100
_MOST_STEPS_PER_POINT = 1000
# Shares of a stage's steps: the first, in which the rate rises, and the last, in which it falls.
_WARM_UP = 0.02
_DECAY = 0.7
_WEIGHT_DECAY = 0.01
_MOST_GRADIENT_NORM = 1.0
_SQUARES_MOMENTUM = 0.999
# On a wider matrix, Muon in single precision would take longer than the rest of the step.
_WIDEST_WITHOUT_BF16 = 128


class Checkpoints(NamedTuple):
    path: Path
    seconds: float
    # Called at each checkpoint with the curve's new points.
    log: Callable[[Curve], None]


def trapezoid_schedule(step: int, steps: int) -> float:
    """The share of the full learning rate at a step: a linear rise, a plateau, and a linear fall toward zero."""
    rise = (step + 1) / steps / _WARM_UP
    fall = (1 - step / steps) / _DECAY
    return min(rise, 1, fall)


def _optimisers(module: nn.Module, settings: Optimisation) -> list[torch.optim.Optimizer]:
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    has_bf16 = bf16_is_faster(trained[0].device)
    # Muon suits the hidden matrices only.
    hidden = {
        layer.weight
        for layer in module.modules()
        if settings.optimiser == "muon" and isinstance(layer, nn.Linear) and not isinstance(layer, Exact)
        if has_bf16 or min(layer.weight.shape) <= _WIDEST_WITHOUT_BF16
    }
    matrices = [parameter for parameter in trained if parameter in hidden]
    others = [parameter for parameter in trained if parameter not in hidden]
    decay = 0.0 if settings.optimiser == "adam" else _WEIGHT_DECAY
    betas = settings.momentum, _SQUARES_MOMENTUM
    adam = torch.optim.AdamW(others, settings.rate, betas, weight_decay=decay, fused=True)
    if not matrices:
        return [adam]
    if not has_bf16:
        return [adam, SingleMuon(matrices, settings.rate, decay)]
    return [adam, torch.optim.Muon(matrices, settings.rate, weight_decay=decay, adjust_lr_fn="match_rms_adamw")]


def _layout(optimisers: list[torch.optim.Optimizer]) -> str:
    """Which weights each optimiser has. That depends on the hardware."""
    return json.dumps([[weights.shape for weights in each.param_groups[0]["params"]] for each in optimisers])


def _save(path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer], step: int, curve: Curve) -> None:
    tensors = {f"module/{name}": value for name, value in module.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser{number}/{index}/{name}": value for name, value in state.items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    notes = {"step": str(step), "curve": json.dumps(curve), "layout": _layout(optimisers)}
    write_atomically(path, safetensors.torch.save(tensors, notes))


def _restore(path: Path, module: nn.Module, optimisers: list[torch.optim.Optimizer]) -> tuple[int, Curve]:
    """The step and the curve to go on from. Without a checkpoint that can be read, the stage starts afresh."""
    try:
        with safetensors.safe_open(path, "pt") as file:
            notes = file.metadata()
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except (FileNotFoundError, safetensors.SafetensorError):
        return 0, []

    def under(prefix: str) -> dict[str, Tensor]:
        return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

    module.load_state_dict(under("module/"))
    # Torch checks no shapes here. After a move to other hardware, the optimisers start afresh on the weights.
    if notes.get("layout") == _layout(optimisers):
        for number, optimiser in enumerate(optimisers):
            indices = {name.partition("/")[0] for name in under(f"optimiser{number}/")}
            state = {int(index): under(f"optimiser{number}/{index}/") for index in indices}
            optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return int(notes["step"]), json.loads(notes["curve"])


def _descend(module: nn.Module, optimisers: list[torch.optim.Optimizer], loss: Tensor, rate: float) -> None:
    module.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(module.parameters(), _MOST_GRADIENT_NORM, foreach=True)
    for optimiser in optimisers:
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()


def _seed(seed: int) -> None:
    """`torch.manual_seed` also notes a call for each kind of device that is absent, which can outlast a small step."""
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_initialized():
        torch.cuda.manual_seed(seed)


def optimise(
    module: nn.Module,
    objective: Objective,
    settings: Optimisation,
    steps: int,
    seed: int,
    checkpoints: Checkpoints,
    table: str | None = None,
) -> Curve:
    """Train `module` for `steps` steps of `objective`, resuming from its checkpoint if there is one.

    `settings` gives the optimiser and the full rate, and step n draws its random numbers from `seed` + n. `table`
    is where the user finds those settings, if not under `train` and the checkpoint's name.
    """
    checkpoint, seconds, log = checkpoints
    keep_freed_memory()
    optimisers = _optimisers(module, settings)
    start, curve = _restore(checkpoint, module, optimisers)
    interval, saved_at = max(1, min(steps // _CURVE_POINTS, _MOST_STEPS_PER_POINT)), time.monotonic()
    log(curve)
    logged = len(curve)
    recent: list[Tensor] = []
    with progress_bar(checkpoint.stem, steps, start) as advance, torch.random.fork_rng():
        for step in range(start, steps):
            _seed(seed + step)
            terms = objective(step / steps)
            _descend(module, optimisers, terms["loss"], settings.rate * trapezoid_schedule(step, steps))
            recent.append(torch.stack([term.detach().float() for term in terms.values()]))
            if (step + 1) % interval and step + 1 < steps:
                continue
            curve.append({"step": step + 1, **dict(zip(terms, torch.stack(recent).mean(0).tolist(), strict=True))})
            if not math.isfinite(curve[-1]["loss"]):
                table = table or f"train.{checkpoint.stem}"
                raise InputError(f"training diverged at step {step + 1}; lower {table}.rate")
            advance(len(recent), f"loss {curve[-1]['loss']:.4g}")
            recent.clear()
            if time.monotonic() - saved_at >= seconds or step + 1 == steps:
                _save(checkpoint, module, optimisers, step + 1, curve)
                log(curve[logged:])
                saved_at, logged = time.monotonic(), len(curve)
    return curve
