"""`save_polars`: users' sections as the polar files that XFLR5, flow5 and OpenFAST read."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from airfoilgen.aero.evaluator import PLAUSIBLE, Surrogate
from airfoilgen.aero.extrapolation import BACKWARD_LIFT, BROADSIDE_DRAG, full_circle
from airfoilgen.aero.flows import Flows
from airfoilgen.aero.polars import FARTHEST_ALPHA, STALL_AFTERMATH, attached_range
from airfoilgen.api.analysis import Analysis
from airfoilgen.api.evaluators import load_evaluator
from airfoilgen.base.errors import InputError
from airfoilgen.files.earlier import has_mark
from airfoilgen.files.folder import write_files
from airfoilgen.files.polar_text import MARK, AeroDynTable, aerodyn_tables, xfoil_polar
from airfoilgen.files.safe_text import distinct_stems
from airfoilgen.files.sections import Sections, Sources

# For XFoil's format, when no angles are given.
USUAL_ANGLES = "-10:20:0.5"
MOST_POLARS = 10_000

_AERODYN_ANGLES = np.arange(-FARTHEST_ALPHA, FARTHEST_ALPHA + 0.25, 0.5)
# Viterna's lift is divided by the sine of alpha, so it cannot start near 0.
_LEAST_COMPUTED = 10.0
_METHOD = f"Viterna's, with a Cd of {BROADSIDE_DRAG} at 90 degrees and {BACKWARD_LIFT} of the lift in reversed flow"
_FLAP_FIELDS = ("flap", "hinge", "hinge_y")


def check_polar_formats(formats: Sequence[str]) -> None:
    for format in formats:
        if format not in _WRITERS:
            raise InputError(f"unknown format {format!r} for polars; choose from {', '.join(_WRITERS)}")


def write_polars(analysis: Analysis, folder: Path, formats: Sequence[str], overwrite: bool) -> list[Path]:
    check_polar_formats(formats)
    if len(analysis) > MOST_POLARS:
        raise InputError(f"that is {len(analysis):,} polars to write; the limit is {MOST_POLARS:,}")
    stems = distinct_stems([section.source for section in analysis.sections.read])
    files = {path: text for format in formats for path, text in _WRITERS[format](analysis, stems).items()}
    earlier = [folder / path for path in files if has_mark(folder / path, MARK)]
    write_files(folder, files, overwrite, earlier=earlier, inputs=analysis.sections.paths)
    return [folder / path for path in files]


def _xfoil_files(analysis: Analysis, stems: Sequence[str]) -> dict[str, str]:
    """A file for each polar. As XFoil leaves out what does not converge, it leaves out what is a guess."""
    flows = analysis.flows
    angles = np.unique(flows.angles)
    figures = analysis.figures(angles)
    columns = [figures[name] for name in ("cl", "cd", "cm", "transition_upper", "transition_lower")]
    polars = np.stack(np.broadcast_arrays(angles, *columns), axis=-1)
    notable, files = flows.notable, {}
    for number, (rows, confidence) in enumerate(zip(polars, figures["confidence"], strict=True)):
        section, flow = divmod(number, len(flows))
        name = analysis.sections.read[section].name
        if flows[flow]["flap"]:
            # To XFLR5, a section with its flap down is another section.
            name += " " + flows.describe(flow, [field for field in _FLAP_FIELDS if field in notable])
        path = _file_stem(stems[section], flows.settings(flow, notable)) + ".txt"
        files[path] = xfoil_polar(name, flows[flow], rows[confidence >= PLAUSIBLE], analysis.evaluator.key)
    return files


def _aerodyn_files(analysis: Analysis, stems: Sequence[str]) -> dict[str, str]:
    """A file for each section and flow, with a table for each Reynolds number."""
    flows, angles = analysis.flows, _AERODYN_ANGLES
    figures = analysis.figures(angles)
    polars = np.stack(np.broadcast_arrays(angles, figures["cl"], figures["cd"], figures["cm"]), axis=-1)
    stalls = attached_range(torch.from_numpy(figures["cl"].T), torch.from_numpy(figures["cd"].T))
    lowest = np.minimum(angles[stalls[0].numpy()] - STALL_AFTERMATH, -_LEAST_COMPUTED)
    highest = np.maximum(angles[stalls[1].numpy()] + STALL_AFTERMATH, _LEAST_COMPUTED)

    notable = [name for name in flows.notable if name != "re"]
    tables: dict[str, dict[float, AeroDynTable]] = defaultdict(dict)
    titles = {}
    for number, polar in enumerate(polars):
        section, flow = divmod(number, len(flows))
        computed, re = polar[(angles >= lowest[number]) & (angles <= highest[number])], flows[flow]["re"]
        path = _file_stem(stems[section], flows.settings(flow, notable)) + "_aerodyn.dat"
        tables[path][re] = AeroDynTable(re, full_circle(computed), (computed[0, 0], computed[-1, 0]))
        titles[path] = analysis.sections.read[section].name, flows.describe(flow, sorted({*notable, "mach", "n_crit"}))
    return {
        path: aerodyn_tables(*titles[path], list(by_re.values()), analysis.evaluator.key, _METHOD)
        for path, by_re in tables.items()
    }


def _file_stem(stem: str, settings: dict[str, float]) -> str:
    return stem + "".join(f"_{name}{value:.12g}" for name, value in settings.items())


_WRITERS = {"xfoil": _xfoil_files, "aerodyn": _aerodyn_files}


def save_polars(
    sources: Sources,
    folder: str | Path,
    formats: Sequence[str] = ("xfoil",),
    *,
    overwrite: bool = False,
    tripped: bool = False,
    evaluator: str | Surrogate | None = None,
    **flow: Any,
) -> list[Path]:
    """Write each section's polars as "xfoil" or "aerodyn" files, and return their paths.

    The other arguments are those of `analyze`. A source that cannot be read is refused before anything is written.
    """
    flows = Flows.parse({"alpha": USUAL_ANGLES} | flow, tripped)
    analysis = Analysis(Sections.for_caller(sources), flows, load_evaluator(evaluator))
    for result in analysis.sections.results:
        if isinstance(result, InputError):
            raise result
    return write_polars(analysis, Path(folder), [formats] if isinstance(formats, str) else formats, overwrite)
