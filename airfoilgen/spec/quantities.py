"""Every figure that can be limited: how it is measured, how closely a number is met, and how it is shown."""

from collections.abc import Callable
from typing import NamedTuple

from torch import Tensor

from airfoilgen.geometry import measures
from airfoilgen.geometry.usable import hollows, rear_thicknesses, tail_bends

OfProfile = Callable[[Tensor], Tensor]


class Quantity(NamedTuple):
    # How closely a brief's single number is met. Misses are compared in this unit.
    tolerance: float
    # Limits beyond this are slips of unit.
    possible: tuple[float, float]
    decimals: int
    # From profiles (B, 2, N) to values (B,). A figure at an operating point has none: `assessment` measures those.
    measure: OfProfile | None = None
    # Where the measure is the greatest, or the least, of several values (B, K), a search holds each of them.
    greatest_of: OfProfile | None = None
    least_of: OfProfile | None = None
    # The looser tolerance of `generate`. That of drag is a share of the number.
    request_tolerance: float | None = None


def _greatest(parts: OfProfile, tolerance: float, possible: tuple[float, float]) -> Quantity:
    return Quantity(tolerance, possible, 2, lambda ordinates: parts(ordinates).amax(-1).relu(), greatest_of=parts)


def _thickest_stations(ordinates: Tensor) -> Tensor:
    """The peak hops between stations, so those beside it count too."""
    return measures.thickness(ordinates).topk(3).values


POINT_QUANTITIES = {
    "cl": Quantity(2e-3, (-3, 4), 4, request_tolerance=2e-3),
    "cd": Quantity(3e-5, (0, 1), 5, request_tolerance=0.01),
    "cm": Quantity(5e-4, (-1, 1), 4, request_tolerance=2e-3),
    "cp_min": Quantity(5e-3, (-50, 1), 2),
    "stall_margin": Quantity(0.2, (0, 30), 1),
    "cl_max": Quantity(5e-3, (-4, 4), 2),
    "stall_drop": Quantity(5e-3, (0, 4), 3),
    "trip_loss": Quantity(5e-3, (-1, 4), 3),
    "confidence": Quantity(5e-3, (0, 1), 2),
}
SHAPE_QUANTITIES = {
    "thickness": Quantity(2e-4, (0, 0.6), 4, measures.max_thickness, _thickest_stations, request_tolerance=1e-3),
    # Measured at the limit's own station.
    "thickness_at": Quantity(2e-4, (0, 0.6), 4),
    "thickness_position": Quantity(5e-3, (0, 1), 4, measures.thickness_position),
    "camber": Quantity(2e-4, (-0.25, 0.25), 4, measures.max_camber),
    "area": Quantity(2e-4, (0, 0.5), 4, measures.area),
    "nose_radius": Quantity(2e-4, (0, 0.25), 4, measures.nose_radius),
    "te_gap": Quantity(5e-5, (0, 0.25), 4, measures.te_gap),
    "te_angle": Quantity(0.2, (0, 90), 1, measures.te_angle),
    "hollow": _greatest(hollows, 0.1, (0, 100)),
    "tail_curvature": _greatest(tail_bends, 0.2, (0, 100)),
    "rear_thickness": Quantity(
        0.02, (0, 5), 2, lambda ordinates: rear_thicknesses(ordinates).amin(-1), least_of=rear_thicknesses
    ),
}
QUANTITIES = POINT_QUANTITIES | SHAPE_QUANTITIES
