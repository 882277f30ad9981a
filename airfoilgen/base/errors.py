"""The errors a user can cause. The command line prints them as one line."""

from numbers import Real
from typing import Any


class InputError(ValueError):
    """An option, setting or file cannot be used. The message names the cause."""


def check_format(what: str, found: object, supported: int) -> None:
    if not isinstance(found, int) or found > supported:
        raise InputError(
            f"{what} has format version {found}, and this release reads up to {supported}; upgrade airfoilgen"
        )


class NotMetWarning(UserWarning):
    """Fewer designs meet the request than were asked for."""


def check_within(name: str, value: Any, span: tuple[float, float], whose: str = "the") -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not span[0] <= float(value) <= span[1]:
        raise InputError(f"{name} is {value!r}, outside {whose} range of {span[0]:g} to {span[1]:g}")
    return float(value)


class Cancelled(Exception):
    """A search was stopped by its caller."""
