"""Check that a Selig loop is an airfoil, and mend what only rounding broke."""

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from airfoilgen.files.refusal import Refusal

Points = NDArray[np.complex128]

# Chord fractions.
HAIRLINE = 1e-3
_ROUNDING = 1e-7
_DEEPEST_FOLD = 0.01
_THINNEST, _THIN, _THICK = 1e-4, 5e-3, 0.7
_TAIL_STARTS = 0.8
# Degrees of incidence that a user who reads alpha off the file's axes should hear about.
_NOTABLE_INCIDENCE = 3.0
_UPRIGHT = 75.0


def check_loop(loop: Points, lines: NDArray[np.intp], notes: list[str]) -> Points:
    """The loop, with a hairline overlap closed. Adds to `notes` what the user should know."""
    tail = (loop[0] + loop[-1]) / 2
    nose = int(np.abs(loop - tail).argmax())
    if nose in (0, len(loop) - 1):
        raise Refusal("the points do not go round a nose: this is one surface, or not an airfoil")
    chord = tail - loop[nose]
    frame = (loop - loop[nose]) / chord
    step = frame[1:] - frame[:-1]
    _check_folds(frame.real, step.real, nose, lines)

    upper, lower = frame[nose::-1], frame[nose:]
    thickness = np.concatenate(
        [
            frame.imag[:nose] - np.interp(frame.real[:nose], lower.real, lower.imag),
            np.interp(lower.real, upper.real, upper.imag) - lower.imag,
        ]
    )
    if thickness.min() < -_ROUNDING:
        loop = _mend_overlap(loop, frame, thickness, nose, chord, lines, notes)
    _check_thickness(float(thickness.max()), notes)
    _note_spike(frame.real, step, lines, notes)
    incidence = -math.degrees(cmath.phase(chord))
    if abs(incidence) > _NOTABLE_INCIDENCE:
        notes.append(
            f"the chord lies about {abs(incidence):.0f} degrees nose {'up' if incidence > 0 else 'down'} from the "
            "file's x axis, from which alpha is measured"
        )
    if abs(incidence) > _UPRIGHT:
        notes.append("if the columns are y and then x, head them so, or swap them")
    return loop


def _check_folds(x: NDArray[np.float64], step: NDArray[np.float64], nose: int, lines: NDArray[np.intp]) -> None:
    if step[:nose].max() <= 0 <= step[nose:].min():
        return
    progress = np.concatenate([-x[:nose], x[nose:]])
    retreat = np.maximum.accumulate(progress) - progress
    if retreat.max() > _DEEPEST_FOLD:
        raise Refusal(
            f"the surface turns back by {retreat.max():.1%} of the chord: points out of order, a cove, "
            "or several elements",
            int(lines[np.argmax(retreat > _DEEPEST_FOLD)]),
        )


def _mend_overlap(
    loop: Points,
    frame: Points,
    thickness: NDArray[np.float64],
    nose: int,
    chord: complex,
    lines: NDArray[np.intp],
    notes: list[str],
) -> Points:
    """Move points that lie a hairline beyond the other surface to half way between the two."""
    overlap = np.maximum(-thickness, 0)
    # Rounding can also swap the few points that crowd round a nose.
    allowed = np.where((frame.real > _TAIL_STARTS) | (frame.real < HAIRLINE), HAIRLINE, _THINNEST)
    if (overlap > allowed).any():
        worst = int(np.argmax(overlap * (overlap > allowed)))
        raise Refusal(
            f"the outline crosses itself: the surfaces overlap by {overlap[worst]:.2%} of the chord "
            f"at {frame[worst].real:.0%} of the chord",
            int(lines[worst]),
        )
    overlap[frame.real < HAIRLINE] = 0
    if overlap.max() <= _ROUNDING:
        return loop
    mended = loop + 0.5j * chord * overlap * np.where(np.arange(len(loop)) < nose, 1, -1)
    if overlap[0] or overlap[-1]:
        mended[0] = mended[-1] = (loop[0] + loop[-1]) / 2
    where = "at the trailing edge" if frame[overlap.argmax()].real > _TAIL_STARTS else "where the section is thinnest"
    notes.append(f"the surfaces overlapped by {overlap.max():.1e} of the chord {where}; the overlap was closed")
    return mended


def _check_thickness(thickness: float, notes: list[str]) -> None:
    if thickness < _THINNEST:
        raise Refusal("the outline has no thickness: both surfaces are the same curve")
    if not _THIN <= thickness <= _THICK:
        notes.append(f"the section is {thickness:.2%} thick; check that x and y are in the same unit")


def _note_spike(x: NDArray[np.float64], step: Points, lines: NDArray[np.intp], notes: list[str]) -> None:
    """A mistyped ordinate is still an outline, so it is read, but not in silence."""
    turn = np.angle(step[1:] * step[:-1].conj())
    sharp = (np.abs(turn) > math.radians(45)) & (np.abs(x[1:-1] - 0.52) < 0.46)
    sharp &= np.abs(step.imag[1:]) > HAIRLINE
    if sharp.any():
        line = lines[1 + np.argmax(np.abs(turn) * sharp)]
        notes.append(f"the surface has a sharp corner at line {line}; check that point")
