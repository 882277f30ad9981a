"""The commands that make new sections."""

import math
import shlex
import warnings
from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np

import airfoilgen
from airfoilgen.base.errors import InputError, NotMetWarning
from airfoilgen.base.typed_numbers import MULTIPLES, PERCENT, parse_number
from airfoilgen.cli import options
from airfoilgen.cli.output import NOT_MET, complain, note, note_unit_chord, show_table
lazy from airfoilgen.aero.flows import Flows
lazy from airfoilgen.aero.point import FLOW_FIELDS
lazy from airfoilgen.aero.xfoil.process import require_xfoil
lazy from airfoilgen.api.designs import Designs
lazy from airfoilgen.base.hardware import one_thread
lazy from airfoilgen.design.sweeps import MOST_VALUES
lazy from airfoilgen.files.earlier import DESIGNS_TABLE, earlier_designs
lazy from airfoilgen.files.folder import check_free
lazy from airfoilgen.files.writers import check_formats

app = typer.Typer()

SHOWN = ("name", "cl", "xfoil_cl", "cd", "xfoil_cd", "cm", "xfoil_cm", "thickness", "camber", "confidence")
_DESIGN_COLUMNS = (
    *(
        "name",
        "station",
        "value",
        "drag",
        "glide",
        "sink",
        "lift",
        "xfoil_drag",
        "xfoil_glide",
        "xfoil_sink",
        "xfoil_lift",
    ),
    *("cl_max", "best_glide", "bucket_low", "bucket_high", "tripped_drag", "tripped_cl_max", "thickness", "camber"),
    "strength",
)
_POINT_COLUMNS = (
    *("point", "re", "mach", "flap", "alpha", "cl", "xfoil_cl", "cd", "xfoil_cd", "reference_cd", "cm", "xfoil_cm"),
    *("cp_min", "xfoil_cp_min", "stall_margin", "xfoil_stall_margin", "confidence"),
)


def _wanted(what: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="V", help=f"{what}: a number or a range, such as 0.6, 0.5:0.75, :0.007 or 0.12:.")


def check_output(
    out: Path, force: bool, formats: list[str] | None, chord: float, xfoil: bool, start: str | None = None
) -> None:
    """Refuse before the work whatever would stop its result from being written."""
    check_formats(formats or (), chord)
    inputs = [Path(start)] if start else []
    check_free(out, (DESIGNS_TABLE, "design-01.dat"), force, earlier=earlier_designs(out), inputs=inputs)
    if xfoil:
        require_xfoil()
    # The command says this itself, and exits 3.
    warnings.simplefilter("ignore", NotMetWarning)


def _evaluator_options(evaluator: str | None, workspace: Path | None) -> list[str]:
    """Those with which `analyze` finds the same evaluator."""
    if not evaluator:
        return []
    if workspace and evaluator.startswith("models:"):
        return ["--evaluator", evaluator, "--workspace", str(workspace)]
    return ["--evaluator", evaluator]


def _analysis_of(designs: Designs, out: Path, choice: list[str]) -> str:
    """The command that gives the best design's polar in the flow of its first point."""
    row = designs.details.get("points", designs.table).row(0, named=True)
    words = ["airfoilgen", "analyze", str(out / f"{designs.table['name'][0]}.dat")]
    for name, about in FLOW_FIELDS.items():
        if name in row and name != "alpha" and (name == "re" or not math.isclose(row[name], about.default)):
            words.append(f"--{name.replace('_', '-')}={row[name]:.6g}".replace("e+0", "e"))
    return shlex.join([*words, "--alpha=-4:12", *choice])


def _sweep_of(text: str) -> tuple[str, list[float]]:
    key, _, span = text.partition("=")
    try:
        *ends, count = span.split(":")
        low, high = (parse_number(end, MULTIPLES | PERCENT) for end in ends)
        values = np.linspace(low, high, min(int(count), MOST_VALUES + 1))
    except ValueError:
        raise InputError(f"--sweep is {text!r}; write it like geometry.thickness.min=0.08:0.14:13") from None
    return key.strip(), [float(f"{value:.10g}") for value in values]


def _show_designs(designs: Designs, is_improved: bool) -> None:
    columns = (*_DESIGN_COLUMNS, "met") if "raw" in designs.table else _DESIGN_COLUMNS
    show_table(designs.table, columns, most=16 if designs.compiled else None)
    # Several designs for one brief are shown by the best, a family whole, and a sweep by its curve alone.
    count = 1 if designs.compiled else len(designs)
    for name in designs.table["name"].head(0 if designs.swept else count):
        print(f"\n{name} at each point")
        points = designs.details["points"].filter(name=name)
        unused = [column for column in ("mach", "flap") if not points[column].abs().sum()]
        show_table(points.drop(unused), _POINT_COLUMNS)
    if "changes" in designs.details:
        print("\nWhat changed" if is_improved else "\nThe reference before, and the design after")
        changes = designs.details["changes"]
        show_table(changes.filter(~changes["quantity"].str.starts_with("point ")))


def conclude(designs: Designs, out: Path, report: bool, choice: list[str], kind: str = "designs") -> int:
    """Say where the designs are and what to do next, and return the exit status."""
    for remark in designs.notes:
        first, *lines = remark.splitlines()
        note(f"note: {first}")
        for line in lines:
            note(line)
    if len(designs):
        print(f"\nWrote {len(designs):,} {kind}{', report.html' if report else ''} and designs.csv to {out}")
        print(f"Next: {_analysis_of(designs, out, choice)}")
    if designs.shortfall:
        return complain(designs.shortfall + (f". See {out / 'missed'}" if designs.missed else ""), NOT_MET)
    return 0


@app.command(cls=options.EachOnce)
@options.with_one_flow
def generate(
    flow: dict[str, str | None],
    out: options.Out,
    cl: Annotated[str | None, _wanted("Lift coefficient")] = None,
    cd: Annotated[str | None, _wanted("Drag coefficient")] = None,
    cm: Annotated[str | None, _wanted("Moment coefficient")] = None,
    thickness: Annotated[str | None, _wanted("Thickness over chord")] = None,
    n: options.Count = 16,
    seed: options.Seed = 0,
    raw: options.Raw = False,
    xfoil: options.XFoil = False,
    report: options.Report = False,
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    name: options.Name = None,
    model: options.Source = None,
    evaluator: options.Evaluator = None,
    workspace: options.Workspace = None,
    force: options.Force = False,
) -> int:
    """Sections with the given lift, drag, moment and thickness at one operating point."""
    check_output(out, force, formats, chord, xfoil)
    loaded = airfoilgen.load(model, workspace=workspace, evaluator=evaluator)
    designs = loaded.generate(cl, cd, cm, thickness, n=n, seed=seed, raw=raw, xfoil=xfoil, **flow)
    designs.save(out, formats or (), chord, force, report, name)
    note_unit_chord(formats or (), chord)
    if len(designs):
        flows = Flows.parse(flow)
        print(f"At {flows.describe(0, flows.notable)}, alpha {flows.angles[0]:g}, evaluator {loaded.evaluator.name}")
        show_table(designs.table, (*SHOWN, "met") if raw else SHOWN, most=16)
    return conclude(designs, out, report, _evaluator_options(evaluator, workspace), "raw samples" if raw else "designs")


@app.command(cls=options.EachOnce)
def design(
    brief: Annotated[Path, typer.Argument(metavar="BRIEF.toml", help="Operating points, limits and an objective.")],
    out: options.Out,
    n: options.Count = 1,
    start: Annotated[str | None, typer.Option("--from", metavar="FILE", help="A section to improve.")] = None,
    seed: options.Seed = 0,
    raw: options.Raw = False,
    sweep: Annotated[
        str | None,
        typer.Option(metavar="KEY=LOW:HIGH:COUNT", help="A section at each value, as in geometry.area.min=0.06:0.1:9."),
    ] = None,
    xfoil: Annotated[bool, typer.Option("--xfoil", help="Have XFoil judge each limit and rank the designs.")] = False,
    report: options.Report = False,
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    name: options.Name = None,
    model: options.Source = None,
    evaluator: options.Evaluator = None,
    workspace: options.Workspace = None,
    force: options.Force = False,
) -> int:
    """The best sections for a brief."""
    check_output(out, force, formats, chord, xfoil, start)
    if sweep and (n != 1 or raw or xfoil):
        raise InputError("--sweep gives one finished design for each value, so it takes no -n, --raw or --xfoil")
    loaded = airfoilgen.load(model, workspace=workspace, evaluator=evaluator)
    with one_thread():
        if sweep:
            designs = loaded.sweep(brief, *_sweep_of(sweep), start=start, seed=seed)
        else:
            designs = loaded.design(brief, n, start=start, seed=seed, xfoil=xfoil, raw=raw)
    designs.save(out, formats or (), chord, force, report, name)
    note_unit_chord(formats or (), chord)
    if len(designs):
        _show_designs(designs, is_improved=start is not None)
    return conclude(designs, out, report, _evaluator_options(evaluator, workspace), "raw samples" if raw else "designs")


@app.command(cls=options.EachOnce)
def blend(
    first: Annotated[str, typer.Argument(metavar="A", help="A file, or a name such as naca2412.")],
    second: Annotated[str, typer.Argument(metavar="B", help="Another.")],
    out: options.Out,
    share: Annotated[str, typer.Option(metavar="S", help="From 0 for A to 1 for B. 0:1:0.25 gives several.")] = "0.5",
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    name: options.Name = None,
    force: options.Force = False,
) -> int:
    """Valid sections between any two."""
    blends = airfoilgen.blend(first, second, share)
    blends.save(out, formats or (), chord, force, name=name)
    note_unit_chord(formats or (), chord)
    show_table(blends.table, ("name", "share", "thickness", "camber", "te_gap", "fit_error"), most=16)
    return conclude(blends, out, report=False, choice=[], kind="blends")
