"""Moving samples onto their targets by batched Gauss-Newton steps.

Each step is the smallest that would remove the misses, measured by how the training shapes vary. So a design stays
close to its sample, and gains no ripple that real sections lack.
"""

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Surrogate
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.envelope import Contacts, ordinate_jacobian
from airfoilgen.geometry.measures import is_wavy, ripple
from airfoilgen.models.generator import Generator
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.spec import Spec

# In tolerances: how far inside a range a step aims, and how near a single number a design must come to be left alone.
_INSET = 1.0
_NEAR = 0.25
# A step changes the margins too, so it aims this many of them further in.
_MARGIN_ROOM = 1.15
# In standard deviations of the training shapes.
_FIRST_REACH = 1.0
# A trailing edge thinner than this is the decoder's noise on a sharp one.
_SHARP = 2e-4


def _residuals(ordinates: Tensor, wanted: Spec, evaluator: Surrogate) -> tuple[Tensor, Tensor]:
    """The four misses and the waviness (B, 5), and whether each design is finished (B,)."""
    found, wavy = assess(ordinates, wanted, evaluator), is_wavy(ordinates.detach())
    miss = wanted.miss(found.values, _INSET + _MARGIN_ROOM * found.insets.detach())
    finished = ((found.shortfalls == 0) & ((miss.abs() < _NEAR) | ~wanted.exact)).all(1) & ~wavy
    return torch.cat([miss, (10 * (ripple(ordinates) + 1e-9).sqrt() * wavy)[:, None]], 1), finished


def _linearise(
    csrep: Tensor, wanted: Spec, evaluator: Surrogate, moves: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The valid CS-Reps, their residuals, whether they are finished, and the residuals' Jacobian (B, 5, moves)."""
    csrep, ordinates, contacts = sweep(csrep)
    with torch.enable_grad():
        residuals, finished = _residuals(ordinates.requires_grad_(), wanted, evaluator)
        going, jacobian = ~finished, csrep.new_zeros(len(csrep), residuals.shape[1], len(moves))
        by_control = ordinate_jacobian(csrep[going], Contacts(*(part[going] for part in contacts))).flatten(2)
        for column in residuals[going].any(0).nonzero()[:, 0]:
            (gradient,) = torch.autograd.grad(residuals[:, column].sum(), ordinates, retain_graph=True)
            jacobian[going, column] = (by_control @ gradient[going].flatten(1)[..., None])[..., 0] @ moves.T
    return csrep, residuals.detach(), finished, jacobian


@torch.no_grad()
def correct(controls: Tensor, wanted: Spec, generator: Generator, most_steps: int) -> tuple[Tensor, Tensor]:
    """The CS-Rep nearest to its request that each sample (B, 2, K) reaches, and the steps (B,) it took."""
    controls, moves = controls.clone(), generator.variation.clone()
    tail = controls[:, 1, -1]
    tail[2 * tail < _SHARP] = 0
    moves[:, -1] = 0

    best, residuals, finished, jacobian = _linearise(controls, wanted, generator.evaluator, moves)
    reach, steps = torch.full_like(residuals[:, 0], _FIRST_REACH), torch.zeros_like(finished, dtype=torch.long)
    for _ in range(most_steps):
        rows = (~finished & (reach > 1e-3)).nonzero()[:, 0]
        if not len(rows):
            break
        steps[rows] += 1
        slope, miss = jacobian[rows], residuals[rows]
        # Damping of the miss over the reach keeps a step near that length, and vanishes as the miss does.
        damping = 1e-3 + 0.25 * miss.square().sum(1) / reach[rows].square()
        gram = slope @ slope.mT + damping[:, None, None] * torch.eye(miss.shape[1], device=miss.device)
        step = torch.linalg.solve(gram.double(), miss.double()).float()[:, None] @ slope
        trial = _linearise(
            best[rows] - (step @ moves).view(-1, *best.shape[1:]), wanted[rows], generator.evaluator, moves
        )
        _, trial_miss, trial_finished, _ = trial
        better = trial_finished | (trial_miss.norm(dim=1) < miss.norm(dim=1))
        for kept, new in zip((best, residuals, finished, jacobian), trial, strict=True):
            kept[rows[better]] = new[better]
        reach[rows] = torch.where(better, (1.5 * reach[rows]).clamp_max(3), step[:, 0].norm(dim=1) / 2)
    return best, steps
