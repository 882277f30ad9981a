"""Fine-tuning NeuralFoil on XFoil's points, and making its uncertainty hold on points that it has not seen."""

import torch
from torch import Tensor, nn

from airfoilgen.aero.calibrated import Calibrated
from airfoilgen.aero.evaluator import COVERAGE, UNCERTAIN, Performance
from airfoilgen.aero.network import Network, Weights, unevenness
from airfoilgen.calibration.examples import Examples, joined, replayed
from airfoilgen.config.settings import Optimisation
from airfoilgen.models.layers import Exact
from airfoilgen.training.loop import Checkpoints, optimise

# Each error's weight in the loss, and the size beyond which it counts only by its logarithm.
_ERROR_TERMS = {
    "cl": (0.5, 0.008),
    "cd": (1.0, 0.012),
    "cm": (0.25, 0.0015),
    "cp_min": (0.3, 0.008),
    "transition": (0.2, 0.02),
    "speed": (0.4, 0.008),
}
_CONFIDENCE_WEIGHT, _UNCERTAINTY_WEIGHT = 0.4, 0.3
# A point that fails from one side often converges from another, so a failure says less than a success.
_FAILURE_WEIGHT = 0.35
_REPLAYED_SHARE, _REPLAYED_WEIGHT = 0.3, 0.5
# Each replayed example is seen about this many times.
_REPLAYS = 8
_LEAST_ERROR = 1e-5


def errors_of(aero: Performance, truth: Examples) -> Tensor:
    """The errors (B, 4) of the UNCERTAIN figures, each in the terms of its uncertainty. Unknown figures count as 0."""
    cl, cd, cm, cp_min = (truth.figure(name) for name in UNCERTAIN)
    ours = torch.stack([aero.cl, aero.cd.log(), aero.cm, (1 - aero.cp_min).log()], 1)
    theirs = torch.stack([cl, cd.log(), cm, (1 - cp_min).log()], 1)
    return ours - theirs.where(theirs.isfinite(), ours)


def _pinball(excess: Tensor) -> Tensor:
    """Least where COVERAGE of the excesses are negative."""
    return (COVERAGE * excess).maximum((COVERAGE - 1) * excess)


def _log_size(error: Tensor) -> Tensor:
    return (error.detach().abs() + _LEAST_ERROR).log()


def _losses(network: Network, batch: Examples) -> dict[str, Tensor]:
    # A calibrated start's answers stand for XFoil's, so the network is not told that they are replayed.
    is_taught = batch.log_uncertainty[:, 0].isfinite()
    aero = network(batch.features, batch.point, batch.replayed.where(~is_taught, 0))
    assert aero.log_uncertainty is not None
    errors = errors_of(aero, batch)
    transition = torch.stack([batch.figure("transition_upper"), batch.figure("transition_lower")], 1)
    # Any figure past 1 stands for a layer that stays laminar.
    ours = aero.transition.where(transition < 1, aero.transition.clamp_max(1))
    named = dict(zip(UNCERTAIN, errors.T[..., None], strict=True))
    named["transition"] = (ours - transition.nan_to_num()) * transition.isfinite()
    named["speed"] = ((aero.speed - batch.speed.nan_to_num()) * batch.speed.isfinite()).flatten(1)

    is_replayed = batch.replayed > 0
    trust = torch.where(is_replayed, _REPLAYED_WEIGHT, 1.0)
    terms = {}
    for name, (_, knee) in _ERROR_TERMS.items():
        size = ((named[name] / knee).square() + 0.04).sqrt() - 0.2
        terms[name] = (trust * size.log1p().mean(1)).mean()
    weight = trust.where(is_replayed | (batch.confidence > 0), _FAILURE_WEIGHT)
    confidence = aero.confidence.clamp(1e-6, 1 - 1e-6)
    terms["confidence"] = nn.functional.binary_cross_entropy(confidence, batch.confidence, weight)
    is_measured = ~is_replayed & (batch.confidence > 0)
    terms["uncertainty"] = (_pinball(_log_size(errors) - aero.log_uncertainty).mean(1) * is_measured).mean()
    drift = (aero.log_uncertainty - batch.log_uncertainty.nan_to_num()).abs().mean(1)
    terms["uncertainty"] = terms["uncertainty"] + (trust * drift * is_taught).mean()

    weights = {name: weight for name, (weight, _) in _ERROR_TERMS.items()}
    weights |= {"confidence": _CONFIDENCE_WEIGHT, "uncertainty": _UNCERTAINTY_WEIGHT}
    return {"loss": torch.stack([weights[name] * term for name, term in terms.items()]).sum(), **terms}


def _trainable(weights: Weights) -> nn.ModuleDict:
    """The weights as layers of the same names. Only the square ones in the middle suit the Muon optimiser."""
    layers = nn.ModuleDict()
    for name in sorted(key.removesuffix(".weight") for key in weights if key.endswith(".weight")):
        outputs, inputs = weights[f"{name}.weight"].shape
        kind = nn.Linear if inputs == outputs else Exact
        layers[name] = kind(inputs, outputs, bias=f"{name}.bias" in weights, device="meta")
    layers.load_state_dict({name: value.clone() for name, value in weights.items()}, assign=True)
    return layers


def fine_tune(
    start: Weights,
    training: Examples,
    settings: Optimisation,
    seed: int,
    checkpoints: Checkpoints,
    teacher: Calibrated | None = None,
) -> dict[str, Tensor]:
    """Train on the device that the examples are on, resuming from the checkpoint if there is one.

    The `teacher`'s answers are replayed in place of stock NeuralFoil's.
    """
    device, count = training.features.device, len(training.features)
    steps, replay_batch = settings.step_count(count), round(_REPLAYED_SHARE * settings.batch)
    with torch.random.fork_rng():
        torch.manual_seed(seed - 1)
        replay = replayed(training, max(steps * replay_batch // _REPLAYS, settings.batch), teacher)
    examples = joined([training, Examples(*(part.to(device) for part in replay))])
    layers = _trainable(start).to(device)

    def objective(done: float) -> dict[str, Tensor]:
        own = torch.randint(count, [settings.batch - replay_batch])
        rows = torch.cat([own, torch.randint(count, len(examples.features), [replay_batch])])
        return _losses(Network(dict(layers.named_parameters())), examples.take(rows.to(device)))

    optimise(layers, objective, settings, steps, seed, checkpoints, table="calibrate.training")
    return {name: value.cpu() for name, value in layers.state_dict().items()}


@torch.no_grad()
def with_true_uncertainty(size: str, weights: Weights, held_out: Examples) -> Calibrated:
    """The evaluator, with each log uncertainty refitted so that COVERAGE of the held-out errors are within it.

    Training fits the uncertainty to the errors on its own examples. Those are smaller, most of all on uneven shapes,
    which it learns by heart. So each is stretched, shifted, and given a further gain on unevenness.
    """
    held_out = held_out.take(held_out.confidence > 0)
    aero = Network(weights)(held_out.features, held_out.point)
    assert aero.log_uncertainty is not None
    stretches, gains = torch.cartesian_prod(torch.linspace(0.6, 1.4, 17), torch.linspace(0, 0.7, 15)).T[..., None, None]
    excess = _log_size(errors_of(aero, held_out)) - stretches * aero.log_uncertainty
    excess -= gains * unevenness(held_out.features)
    shifts = excess.kthvalue(max(round(COVERAGE * excess.shape[1]), 1), 1).values
    best = _pinball(excess - shifts[:, None]).mean(1).argmin(0)
    stretch, gain, shift = stretches[best, 0], gains[best, 0], shifts.gather(0, best[None])[0]

    head, bias, rows = weights["head.weight"].clone(), weights["head.bias"].clone(), slice(-len(UNCERTAIN), None)
    head[rows] *= stretch
    bias[rows] = stretch[:, 0] * bias[rows] + shift
    doubt = stretch * weights["doubt.weight"] + gain
    return Calibrated.of(size, {**weights, "head.weight": head, "head.bias": bias, "doubt.weight": doubt})
