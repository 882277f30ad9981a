"""Charts as SVG, which the report embeds and the page redraws many times a second.

Matplotlib takes tenths of a second for a screen of them, and this a few milliseconds. Places are shares of the plotting
area, so a chart fills any box while its text and strokes keep their size. `templates/charts.css` styles them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from html import escape
from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

# Curves are drawn on a grid of whole numbers, so many across the area. What lies far outside it is cut short.
_GRID, _FARTHEST = 4000, 20
_MOST_INTERVALS = 6


@lru_cache(256)
def _round_values(low: float, high: float, intervals: int) -> tuple[float, ...]:
    return tuple(np.round(MaxNLocator(intervals, steps=[1, 2, 5, 10]).tick_values(low, high), 12).tolist())


def signed(number: str) -> str:
    return number.replace("-", "\N{MINUS SIGN}")


class Axis(NamedTuple):
    """`start` is at the left or the bottom, and may be the greater end."""

    label: str
    start: float
    end: float
    intervals: int = _MOST_INTERVALS

    @classmethod
    def around(cls, label: str, *values: ArrayLike, intervals: int = _MOST_INTERVALS) -> "Axis":
        """One that holds the values and has round ends, so that it stays still while they change a little."""
        every = np.concatenate([np.ravel(each) for each in values])
        every = every[np.isfinite(every)]
        low, high = (float(every.min()), float(every.max())) if len(every) else (0.0, 1.0)
        if high - low < 1e-9:
            low, high = low - 0.5, high + 0.5
        unit = 10 ** math.floor(math.log10((high - low) / 3))
        if high - low < 10 * unit:
            unit /= 2
        return cls(label, math.floor(low / unit) * unit, math.ceil(high / unit) * unit, intervals)

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    def holds(self, other: "Axis") -> bool:
        return all(-1e-9 <= share <= 1 + 1e-9 for share in self.share([other.start, other.end]))

    def share(self, values: ArrayLike) -> np.ndarray:
        return (np.asarray(values, dtype=float) - self.start) / (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        """Each one's share of the axis, and its text."""
        values = _round_values(*sorted((self.start, self.end)), self.intervals) if self.intervals else ()
        shares = self.share(values).tolist()
        texts = (signed(f"{value:zg}") for value in values)
        return [(share, text) for share, text in zip(shares, texts, strict=True) if -1e-6 <= share <= 1 + 1e-6]


class Line(NamedTuple):
    """It breaks at each NaN. Here and below, `kind` is a class of the style sheet."""

    x: ArrayLike
    y: ArrayLike
    colour: str
    kind: str = ""


class Rings(NamedTuple):
    """Circles whose radii are in the units of the axes."""

    x: ArrayLike
    y: ArrayLike
    radius: ArrayLike
    colour: str
    kind: str = ""


class Dots(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    colour: str
    kind: str = ""


class Text(NamedTuple):
    x: ArrayLike
    y: ArrayLike
    text: str
    colour: str
    kind: str = ""


class Handle(NamedTuple):
    """A dot that a page lets the pointer and the arrow keys move up and down."""

    x: float
    y: float
    name: str
    label: str
    colour: str
    kind: str = ""


Mark = Line | Rings | Dots | Text | Handle


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: Sequence[Mark] = ()
    # Whether a unit is as long on both axes.
    is_true_scale: bool = False

    def plus(self, *marks: Mark) -> "Chart":
        return replace(self, marks=(*self.marks, *marks))

    def __html__(self) -> Markup:
        return self.frame(self.drawing())

    def frame(self, drawing: str = "") -> Markup:
        """The title, the axes and the grid, which change less often than the `drawing` in them."""
        grid = []
        for share, text in self.x.ticks():
            grid.append(f'<line x1="{share:.2%}" x2="{share:.2%}" y2="100%"/>')
            grid.append(f'<text class="x" x="{share:.2%}" y="100%" dy="13">{text}</text>')
        for share, text in self.y.ticks():
            grid.append(f'<line y1="{1 - share:.2%}" y2="{1 - share:.2%}" x2="100%"/>')
            grid.append(f'<text class="y" y="{1 - share:.2%}" x="-4" dy="3.5">{text}</text>')
        title, kind = escape(self.title), " true-scale" if self.is_true_scale else ""
        axes = " against ".join(escape(axis.label) for axis in (self.y, self.x) if axis.label)
        return Markup(
            f'<figure class="chart{kind}{"" if self.y.intervals else " bare"}" aria-label="{title}" '
            f'style="--aspect:{self.x.length / self.y.length:.5g}"><figcaption><b>{title}</b> {axes}</figcaption>'
            f'<div class="room"><div class="area" data-axes="{self.x.start} {self.x.end} {self.y.start} {self.y.end}">'
            f'<svg class="grid" aria-hidden="true">{"".join(grid)}</svg><svg class="marks">{drawing}</svg>'
            "</div></div></figure>"
        )

    def drawing(self) -> str:
        curves = "".join(self._curve(mark) for mark in self.marks if isinstance(mark, Line | Rings))
        spots = "".join(self._spots(mark) for mark in self.marks if isinstance(mark, Dots | Text | Handle))
        return f'<svg viewBox="0 0 {_GRID} {_GRID}" preserveAspectRatio="none">{curves}</svg>{spots}'

    def _shares(self, mark: Mark) -> np.ndarray:
        """(n, 2), from the top left."""
        across, up = np.broadcast_arrays(self.x.share(mark.x), self.y.share(mark.y))
        return np.stack([across.ravel(), 1 - up.ravel()], 1)

    def _curve(self, mark: Line | Rings) -> str:
        places, style = self._shares(mark).clip(-_FARTHEST, _FARTHEST) * _GRID, _style(mark)
        if isinstance(mark, Rings):
            radii = np.outer(np.asarray(mark.radius), [_GRID / self.x.length, _GRID / self.y.length])
            ring = '<ellipse cx="%.0f" cy="%.0f" rx="%.0f" ry="%.0f"/>'
            return f"<g {style}>{ring * len(places) % tuple(np.hstack([places, radii]).ravel().tolist())}</g>"
        is_drawn = np.isfinite(places).all(1)
        starts = ~np.concatenate([[False], is_drawn[:-1]])[is_drawn]
        pattern = "".join(["M%d %d" if is_start else " %d %d" for is_start in starts.tolist()])
        return f'<path {style} d="{pattern % tuple(places[is_drawn].round().ravel().tolist())}"/>'

    def _spots(self, mark: Dots | Text | Handle) -> str:
        shares = self._shares(mark)
        if isinstance(mark, Handle):
            x, y = shares[0].clip(0, 1).tolist()
            label, place = escape(mark.label), f'cx="{x:.2%}" cy="{y:.2%}"'
            return (
                f'<g {_style(mark, "handle")} data-handle="{escape(mark.name)}" tabindex="0" role="slider" '
                f'aria-label="{label}" aria-orientation="vertical" aria-valuenow="{mark.y:.4g}"><title>{label}</title>'
                f'<circle class="reach" {place} r="11"/><circle {place} r="4.5"/></g>'
            )
        inside = shares[(np.abs(shares - 0.5) <= 0.501).all(1)].tolist()
        if isinstance(mark, Text):
            texts = "".join(f'<text x="{x:.2%}" y="{y:.2%}">{escape(mark.text)}</text>' for x, y in inside)
            return f"<g {_style(mark, 'text')}>{texts}</g>"
        dots = "".join(f'<circle cx="{x:.2%}" cy="{y:.2%}" r="3"/>' for x, y in inside)
        return f"<g {_style(mark, 'dots')}>{dots}</g>"


def _style(mark: Mark, family: str = "curve") -> str:
    return f'class="{family} {mark.kind}" color="{mark.colour}"'
