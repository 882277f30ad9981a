"""How given profiles fare against a brief. Every figure that a user sees of a design comes from here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from airfoilgen.aero.evaluator import Performance
from airfoilgen.aero.kulfan import fit_kulfan
from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.geometry.measures import MEASURES, thickness_at
from airfoilgen.spec.brief import QUANTITIES, Brief, Limit

POLAR_SPAN = (-10.0, 24.0)
# The search for the alpha of a lift: its most rounds, and how close ends it.
_LIFT_ROUNDS, _LIFT_REACHED = 20, 5e-5


def geometric(limit: Limit, ordinates: Tensor) -> Tensor:
    return MEASURES[limit.quantity](ordinates) if limit.x is None else thickness_at(ordinates, limit.x)


@dataclass(frozen=True)
class Assessment:
    ordinates: Tensor
    # alpha, cl, cd, cm, cp_min, confidence and, if the brief limits it, stall_margin. Each is (B, P).
    points: dict[str, Tensor]
    figure: Tensor
    brief: Brief

    def take(self, rows: Sequence[int]) -> "Assessment":
        rows = list(rows)
        return Assessment(
            self.ordinates[rows],
            {name: part[rows] for name, part in self.points.items()},
            self.figure[rows],
            self.brief,
        )

    def values(self, limits: Sequence[Limit]) -> Tensor:
        """The value (B, L) of what each limit bounds."""
        columns = [
            geometric(k, self.ordinates) if k.point is None else self.points[k.quantity][:, k.point] for k in limits
        ]
        return torch.stack(columns, 1) if columns else self.figure.new_empty(len(self.figure), 0)

    def _allowance(self, limit: Limit) -> float:
        """A lift that sets alpha is either reached, to within the search for that alpha, or it is not."""
        sets_alpha = (
            limit.quantity == "cl" and limit.point is not None and self.brief.point[limit.point].lift is not None
        )
        return 0.15 if sets_alpha else float(limit.is_number)

    def misses(self, limits: Sequence[Limit]) -> Tensor:
        """By how many tolerances each limit is missed (B, L). A range is met strictly, and a number within one."""
        values = self.values(limits)
        rows = [(k.low, k.high, QUANTITIES[k.quantity].tolerance, self._allowance(k)) for k in limits]
        low, high, tolerance, allowance = values.new_tensor(rows).view(-1, 4).T
        return ((values - values.clamp(low, high)).abs() / tolerance - allowance).relu()


def _peak(polar: Callable[[Tensor], Tensor], grid: Tensor, heights: Tensor, rounds: int) -> Tensor:
    """The alpha (B, P) at which a curve is highest, from its heights (A, B, P) on a grid, by ever finer grids."""
    best, step = grid[heights.argmax(0)], grid[1] - grid[0]
    for _ in range(rounds):
        step = step / 4
        near = (best + step * torch.arange(-3, 4)[:, None, None]).clamp(*POLAR_SPAN)
        best = near.gather(0, polar(near).argmax(0, keepdim=True))[0]
    return best


def _crossing(
    lift_at: Callable[[Tensor], Tensor], grid: Tensor, lift: Tensor, wanted: Tensor, stall: Tensor, rounds: int
) -> Tensor:
    """The first alpha (B, P) at which lift rises through `wanted`; failing that, the nearest that lift comes."""
    excess, index = lift - wanted, torch.arange(len(grid))[:, None, None]
    above = (excess > 0) & (index > lift.argmin(0))
    after = above.byte().argmax(0).clamp_min(1)
    low, high = grid[after - 1], grid[after].where(above.any(0), stall)
    low = low.where(above.any(0), high - (grid[1] - grid[0]))
    under, over = (
        lift_at(torch.stack([low, high])) - wanted
        if not above.any(0).all()
        else excess.gather(0, torch.stack([after - 1, after]))
    )
    bracketed, was_short = (under <= 0) & (over > 0), None
    for turn in range(rounds + 1):
        alpha = low.lerp(high, (under / (under - over)).nan_to_num().clamp(0, 1)).where(over > 0, high)
        if turn == rounds:
            break
        value = lift_at(alpha) - wanted
        if (value[bracketed].abs() <= _LIFT_REACHED).all():
            break
        short = value <= 0
        # The Illinois rule: an end kept twice counts half, or it would stay for good where the lift curve has a kink.
        kept = 1 if was_short is None else 1 - (short == was_short) / 2
        low, under = alpha.where(short, low), value.where(short, kept * under)
        high, over, was_short = high.where(short, alpha), (kept * over).where(short, value), short
    return alpha


@torch.no_grad()
def assess(ordinates: Tensor, brief: Brief, chosen: Tensor | None = None, rough: bool = False) -> Assessment:
    """Find each point's alpha on the section's own polar, and measure there.

    A point that fixes neither lift nor alpha is taken at `chosen` (B, P), or else where it serves the objective best.
    `rough` is several times faster, and good enough to rank by.
    """
    kulfan = fit_kulfan(ordinates.float())[:, None]
    rounds, grid = (0, torch.linspace(-8, 20, 8)) if rough else (3, torch.linspace(*POLAR_SPAN, 35))

    def at(alpha: Tensor) -> Performance:
        return neuralfoil().from_features(kulfan, brief.flows(alpha))

    def merit(aero: Performance) -> Tensor:
        return -brief.cost(brief.merits(aero.cl, aero.cd))

    polar = at(grid[:, None, None])
    fixed, lift = (
        torch.tensor([torch.nan if v is None else v for v in values])
        for values in zip(*((p.alpha, p.lift) for p in brief.point), strict=True)
    )
    limits_stall = any(point.stall_margin for point in brief.point)
    needs_stall = limits_stall or bool((polar.cl.amax(0) <= lift).any())
    stall = _peak(lambda alpha: at(alpha).cl, grid, polar.cl, rounds * needs_stall)
    alpha = _crossing(lambda alpha: at(alpha).cl, grid, polar.cl, lift, stall, 0 if rough else _LIFT_ROUNDS)
    alpha = alpha.where(fixed.isnan(), fixed)
    if (free := fixed.isnan() & lift.isnan()).any():
        chosen = _peak(lambda alpha: merit(at(alpha)), grid, merit(polar), rounds) if chosen is None else chosen
        alpha = chosen.float().where(free, alpha)

    aero = at(alpha)
    points = {"alpha": alpha, "cl": aero.cl, "cd": aero.cd, "cm": aero.cm, "cp_min": aero.cp.amin((-2, -1))}
    points |= {"confidence": aero.confidence, **({"stall_margin": stall - alpha} if limits_stall else {})}
    return Assessment(ordinates, points, brief.figure(aero.cl, aero.cd), brief)
