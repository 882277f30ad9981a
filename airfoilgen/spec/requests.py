"""A request: one operating point, and a value, a range or nothing for each of four quantities."""

import math
from dataclasses import replace
from numbers import Integral

import numpy as np
import torch
from torch import Tensor

from airfoilgen.aero.evaluator import PLAUSIBLE, Evaluator
from airfoilgen.aero.flows import Flows, Values
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.base.errors import InputError, check_within
from airfoilgen.base.typed_numbers import PERCENT, parse_number
from airfoilgen.spec.assessment import assess
from airfoilgen.spec.quantities import POINT_QUANTITIES, QUANTITIES
from airfoilgen.spec.spec import Spec, Subject

REQUESTED = ("cl", "cd", "cm", "thickness")
_SUBJECTS = tuple(Subject(name, 0 if name in POINT_QUANTITIES else None, "request") for name in REQUESTED)
# What the generator is trained on.
RE_RANGE = (5e4, 2e7)
ALPHA_RANGE = (-4.0, 12.0)

Wanted = float | str | tuple[float | None, float | None] | None


def check_count(n: int, seed: int, most: int) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= most:
        raise InputError(f"n is {n!r}; ask for a whole number of designs from 1 to {most:,}")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**63:
        raise InputError(f"seed is {seed!r}; give a whole number from 0 to 2^63 - 1")


def parse_bounds(name: str, wanted: Wanted) -> tuple[float, float]:
    """The bounds of `0.6`, `"0.5:0.75"`, `":0.007"`, `(0.12, None)` or None. An open end is infinite."""
    if wanted is None:
        return -math.inf, math.inf
    try:
        parts = wanted.split(":") if isinstance(wanted, str) else np.atleast_1d(np.array(wanted, object))
        ends = [None if end is None or str(end).strip() == "" else parse_number(str(end), PERCENT) for end in parts]
        low, high = ends * 2 if len(ends) == 1 else ends
    except (TypeError, ValueError):
        raise InputError(f"{name} is {wanted!r}; give a number or a range, such as 0.6, 0.5:0.75 or :0.007") from None
    for end in (low, high):
        if end is not None:
            hint = "the possible" if name != "thickness" else "the chord fractions'"
            check_within(name, end, QUANTITIES[name].possible, hint)
    bounds = -math.inf if low is None else low, math.inf if high is None else high
    if bounds[0] > bounds[1]:
        raise InputError(f"{name} is an empty range: {low:g} is above {high:g}")
    if name in ("cd", "thickness"):
        if bounds[1] == 0:
            raise InputError(f"{name} must be above 0")
        if bounds[0] == 0:
            return -math.inf, bounds[1]
    return bounds


def requests(point: OperatingPoint, low: Tensor, high: Tensor) -> Spec:
    """A batch of requests. The point's fields are numbers or (B,), and `low` and `high` (B, 4) bound REQUESTED."""
    alpha = torch.as_tensor(point.alpha, dtype=low.dtype, device=low.device).expand(len(low))
    spec = Spec.plain(point.at(alpha).map(lambda values: values[:, None].to(low.device)), _SUBJECTS, low, high)
    return replace(spec, least_confidence=PLAUSIBLE)


def parse_request(
    cl: Wanted = None, cd: Wanted = None, cm: Wanted = None, thickness: Wanted = None, **flow: Values | None
) -> Spec:
    """One request, checked. `flow` has any of the flow fields."""
    flows = Flows.parse(flow)
    if len(flows) * len(flows.angles) > 1:
        raise InputError("a request is for one operating point; for several, write a brief")
    point = OperatingPoint(**flows[0], alpha=float(flows.angles[0]))
    for name, span in (("re", RE_RANGE), ("alpha", ALPHA_RANGE)):
        check_within(name, getattr(point, name), span, "the generator's")
    bounds = torch.tensor([list(map(parse_bounds, REQUESTED, (cl, cd, cm, thickness)))])
    return requests(point, bounds[..., 0], bounds[..., 1])


def requested_values(ordinates: Tensor, point: OperatingPoint, evaluator: Evaluator) -> Tensor:
    """The REQUESTED quantities (B, 4) of profiles."""
    unbounded = ordinates.new_full((len(ordinates), len(REQUESTED)), math.inf)
    return assess(ordinates, requests(point, -unbounded, unbounded), evaluator).values
