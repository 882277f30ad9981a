"""The commands that make new sections."""

import shlex
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import airfoilgen
from airfoilgen.base.errors import NotMetWarning
from airfoilgen.cli import options
from airfoilgen.cli.output import NOT_MET, complain, note, note_unit_chord, show_table

if TYPE_CHECKING:
    from airfoilgen.api.designs import Designs

app = typer.Typer()

SHOWN = ("name", "cl", "xfoil_cl", "cd", "xfoil_cd", "cm", "xfoil_cm", "thickness", "camber", "confidence")
_POINT_COLUMNS = ("point", "re", "alpha", *SHOWN[1:7], "cp_min", "stall_margin", "confidence")


def _wanted(what: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="V", help=f"{what}: a number or a range, such as 0.6, 0.5:0.75, :0.007 or 0.12:.")


def check_output(
    out: Path, force: bool, formats: list[str] | None, chord: float, xfoil: bool, start: str | None = None
) -> None:
    """Refuse before the work whatever would stop its result from being written."""
    from airfoilgen.aero.xfoil.process import require_xfoil
    from airfoilgen.files.earlier import DESIGNS_TABLE, earlier_designs
    from airfoilgen.files.folder import check_free
    from airfoilgen.files.writers import check_formats

    check_formats(formats or (), chord)
    inputs = [Path(start)] if start else []
    check_free(out, (DESIGNS_TABLE, "design-01.dat"), force, earlier=earlier_designs(out), inputs=inputs)
    if xfoil:
        require_xfoil()
    # The command says this itself, and exits 3.
    warnings.simplefilter("ignore", NotMetWarning)


def conclude(designs: "Designs", out: Path, report: bool, kind: str = "designs") -> int:
    """Say where the designs are and what to do next, and return the exit status."""
    for remark in designs.notes:
        note(f"note: {remark}")
    if len(designs):
        print(f"\nWrote {len(designs):,} {kind}{', report.html' * report} and designs.csv to {out}")
        print(f"Next: airfoilgen analyze {shlex.quote(str(out / designs.table['name'][0]))}.dat --alpha=-4:12")
    if designs.shortfall:
        return complain(designs.shortfall + (f". See {out / 'missed'}" if designs.missed else ""), NOT_MET)
    return 0


@app.command(cls=options.EachOnce)
def generate(
    out: options.Out,
    cl: Annotated[str | None, _wanted("Lift coefficient")] = None,
    cd: Annotated[str | None, _wanted("Drag coefficient")] = None,
    cm: Annotated[str | None, _wanted("Moment coefficient")] = None,
    thickness: Annotated[str | None, _wanted("Thickness over chord")] = None,
    re: options.Reynolds = 2e6,
    alpha: Annotated[float, typer.Option(metavar="DEG", help="Angle of attack.")] = 0.0,
    n: options.Count = 16,
    seed: options.Seed = 0,
    raw: Annotated[bool, typer.Option("--raw", help="The network's samples as they are, met or not.")] = False,
    xfoil: options.XFoil = False,
    report: options.Report = False,
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    name: options.Name = None,
    model: options.Source = None,
    workspace: options.Workspace = None,
    force: options.Force = False,
) -> int:
    """Sections with the given lift, drag, moment and thickness at one operating point."""
    check_output(out, force, formats, chord, xfoil)
    loaded = airfoilgen.load(model, workspace=workspace)
    designs = loaded.generate(cl, cd, cm, thickness, re=re, alpha=alpha, n=n, seed=seed, raw=raw, xfoil=xfoil)
    designs.save(out, formats or (), chord, force, report, name)
    note_unit_chord(formats or (), chord)
    if len(designs):
        show_table(designs.table, (*SHOWN, *["met"] * raw), most=16)
    return conclude(designs, out, report, "raw samples" if raw else "designs")


@app.command(cls=options.EachOnce)
def design(
    brief: Annotated[Path, typer.Argument(metavar="BRIEF.toml", help="Operating points, limits and an objective.")],
    out: options.Out,
    n: options.Count = 1,
    start: Annotated[str | None, typer.Option("--from", metavar="FILE", help="A section to improve.")] = None,
    seed: options.Seed = 0,
    xfoil: Annotated[bool, typer.Option("--xfoil", help="Have XFoil correct the search and rank the designs.")] = False,
    report: options.Report = False,
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    name: options.Name = None,
    model: options.Source = None,
    workspace: options.Workspace = None,
    force: options.Force = False,
) -> int:
    """The best sections for a brief."""
    check_output(out, force, formats, chord, xfoil, start)
    designs = airfoilgen.load(model, workspace=workspace).design(brief, n, start=start, seed=seed, xfoil=xfoil)
    designs.save(out, formats or (), chord, force, report, name)
    note_unit_chord(formats or (), chord)
    if len(designs):
        show_table(designs.table.drop("met"), most=16)
        best = designs.table["name"][0]
        print(f"\n{best} at each point")
        show_table(designs.details["points"].filter(name=best), _POINT_COLUMNS)
        if "changes" in designs.details:
            print("\nWhat changed")
            show_table(designs.details["changes"])
    return conclude(designs, out, report)
