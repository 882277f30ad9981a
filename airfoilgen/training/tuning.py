"""Tuning the few-step sampler end to end, through the decoder, the sweep and the evaluator.

Whatever follows a network's gradient learns to hide ripples from it, and to collapse onto a few safe shapes. So each
sample is also held near the one that the untuned model draws from the same noise, and ripples are charged for.
"""

import torch
from torch import Tensor

from airfoilgen.base.hardware import reduced_precision
from airfoilgen.config.settings import Tuning
from airfoilgen.geometry.measures import ripple
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.spec import Spec

# How far inside its bounds a sample aims: a share of a range's width, or tolerances from a single bound.
_INSET_SHARE, _INSET = 0.12, 5.0
# It also keeps this many of the evaluator's uncertainties inside, for XFoil to agree.
_MARGINS = 2.0
# A range is met or not, so a small miss of one counts for more than a small miss of a number.
_RANGE_WEIGHT = 3.0
# Of a number for CL, CD, CM and thickness.
_NUMBER_WEIGHTS = (0.7, 1.5, 0.7, 0.7)
_RIPPLE_WEIGHT = 10.0
# In tolerances.
_SMALL_MISS, _LARGE_MISS = 0.5, 4


def _robust_loss(miss: Tensor) -> Tensor:
    """Quadratic for a small miss, then linear. Large ones come from stall and would drown the rest: logarithmic."""
    pseudo_huber = (miss.square() + _SMALL_MISS**2).sqrt() - _SMALL_MISS
    return _LARGE_MISS * (pseudo_huber / _LARGE_MISS).log1p()


def tuning_losses(student: Generator, teacher: Generator, wanted: Spec, settings: Tuning) -> dict[str, Tensor]:
    noise = student.noise(len(wanted))
    with reduced_precision(student.device, settings.bf16):
        with torch.no_grad():
            anchor = teacher.sample(wanted, noise=noise, steps=settings.teacher_steps, guidance=0)
        latent = student.sample(wanted, noise=noise)
    ordinates = student.profiles(latent)
    found = assess(ordinates, wanted, student.evaluator)
    inset = (_INSET_SHARE * wanted.widths).nan_to_num(posinf=_INSET).maximum(_MARGINS * found.insets.detach())
    miss = wanted.miss(found.values, inset)
    weight = torch.where(wanted.exact, miss.new_tensor(_NUMBER_WEIGHTS), _RANGE_WEIGHT)
    terms = {
        "miss": (weight * _robust_loss(miss)).sum(1).mean(),
        "drift": ((latent - anchor).square() / student.space.spread).mean(),
        "outline": ((latent - anchor) * student.space.spread).square().mean(),
        "ripple": ripple(ordinates).mean(),
    }
    weights = {"miss": 1, "drift": settings.drift_weight, "outline": settings.outline_weight, "ripple": _RIPPLE_WEIGHT}
    return {"loss": torch.stack([weights[name] * term for name, term in terms.items()]).sum(), **terms}
