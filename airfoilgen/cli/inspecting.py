"""The commands that take users' own sections."""

import statistics
from pathlib import Path
from typing import Annotated

import typer
lazy import polars as pl

import airfoilgen
from airfoilgen.base.errors import InputError
from airfoilgen.cli import options
from airfoilgen.cli.output import BAD_INPUT, note, note_unit_chord, print_csv, print_json, show_table
lazy from airfoilgen.aero.flows import Flows
lazy from airfoilgen.api.analysis import Analysis
lazy from airfoilgen.api.comparing import comparison
lazy from airfoilgen.api.evaluators import load_evaluator
lazy from airfoilgen.api.fitting import fit_through
lazy from airfoilgen.api.polar_files import USUAL_ANGLES, check_polar_formats, write_polars
lazy from airfoilgen.files.folder import check_free, write_files
lazy from airfoilgen.files.sections import Sections, describe_skipped
lazy from airfoilgen.files.writers import check_formats
lazy from airfoilgen.report import plots
lazy from airfoilgen.report.comparison import MOST_POLARS, MOST_SECTIONS
lazy from airfoilgen.report.comparison import analysis as analysis_figure

app = typer.Typer()

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help='Files, folders, or names such as naca2412 and "Clark Y".')
]
_SHAPE = ("file", "max_thickness", "thickness_position", "max_camber", "te_gap")
_FIGURES = ("alpha", "cl", "xfoil_cl", "cd", "xfoil_cd", "cm", "xfoil_cm", "confidence")
# Up to so many polars, a comparison is printed unasked.
_MOST_COMPARED = 50
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def _remark(sections: Sections, *tables: pl.DataFrame) -> int:
    """Tell of what was skipped, mended or refused, and return the exit status."""
    if sections.skipped:
        note(f"note: {describe_skipped(sections.skipped)}")
    # The rows of one file may have different notes. Each is told once.
    remarks: dict[str, dict[str, None]] = {}
    for table in tables:
        for file, notes in table.select("file", "notes").drop_nulls().unique(maintain_order=True).iter_rows():
            remarks.setdefault(file, {}).update(dict.fromkeys(notes.split("; ")))
    for file, parts in remarks.items():
        note(f"note: {file}: {'; '.join(parts)}")
    errors = [result for result in sections.results if isinstance(result, InputError)]
    for error in errors:
        note(f"error: {error}")
    return BAD_INPUT if errors else 0


def _analysed(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(table["error"].is_null())


def _show_points(analysis: Analysis, rows: pl.DataFrame) -> None:
    flow, rows_each = analysis.flows.notable, len(rows) // len(analysis.sections.read)
    if rows_each == 1:
        show_table(rows, (*_SHAPE, *flow, *_FIGURES))
    else:
        show_table(rows.gather_every(rows_each), _SHAPE)
        print()
        show_table(rows, ("file", *flow, *_FIGURES))


def _show_comparison(analysis: Analysis, rows: pl.DataFrame) -> None:
    hidden = {"name", "notes", "error", *analysis.flows.fields} - {*analysis.flows.notable}
    show_table(_analysed(rows).drop(hidden))


def _check_plot(analysis: Analysis, plot: Path, force: bool) -> None:
    is_too_many = len(analysis.sections.read) > MOST_SECTIONS or len(analysis) > MOST_POLARS
    if plot.suffix.lower() not in _PLOT_SUFFIXES or is_too_many:
        raise InputError(
            f"--plot takes a .png, .svg or .pdf file, and at most {MOST_SECTIONS} sections and {MOST_POLARS} polars"
        )
    check_free(plot.parent, [plot.name], force, inputs=analysis.sections.paths)


def _write_plot(analysis: Analysis, rows: pl.DataFrame, plot: Path, force: bool) -> None:
    figure = analysis_figure(analysis.sections, analysis.flows, rows, analysis.evaluator.name)
    write_files(plot.parent, {plot.name: plots.image(figure, plot.suffix[1:].lower())}, force)
    note(f"Wrote {plot}")


@app.command(cls=options.EachOnce)
@options.with_flow_lists
def analyze(
    flow: dict[str, list[str] | None],
    files: Files,
    tripped: Annotated[bool, typer.Option("--tripped", help="Add each polar with transition forced at 5%.")] = False,
    cl: Annotated[
        list[str] | None, typer.Option(metavar="V", help="Compare drag at these lifts. Default: 0.2,0.6,1.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare", help="Print only each polar's stall, glide, least drag and bucket.")
    ] = False,
    evaluator: options.Evaluator = None,
    workspace: options.Workspace = None,
    xfoil: options.XFoil = False,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw shapes and polars to a .png, .svg or .pdf.")
    ] = None,
    formats: Annotated[
        list[str] | None, typer.Option("--format", metavar="F", help="Write xfoil or aerodyn polars. May be repeated.")
    ] = None,
    out: Annotated[Path | None, typer.Option("--out", "-o", metavar="DIR", help="The folder for --format.")] = None,
    force: options.Force = False,
) -> int:
    """Geometry, and performance at a point or over polars.

    Each flow option may be repeated, or be a list such as 0,2,4 or a range such as -4:12:0.5. Every combination is
    analysed. Alpha is from the file's x axis.
    """
    if as_json and as_csv:
        raise InputError("choose one of --json and --csv")
    if bool(formats) != bool(out):
        raise InputError("polar files need both --format, which is xfoil or aerodyn, and --out DIR")
    check_polar_formats(formats or ())
    only_compared = compare or bool(cl and (as_json or as_csv))
    if only_compared and (xfoil or flow["alpha"]) and not (plot or formats):
        raise InputError("a comparison alone uses the evaluator's whole polars; leave out --alpha and --xfoil")
    if not flow["alpha"] and (formats or (only_compared and plot)):
        flow["alpha"] = [USUAL_ANGLES]
    flows = Flows.parse(flow, tripped)
    analysis = Analysis(Sections.of(files), flows, load_evaluator(evaluator, workspace=workspace))
    if plot:
        _check_plot(analysis, plot, force)

    points = analysis.table(xfoil)
    table = comparison(analysis, cl) if only_compared else points
    if len(analysis) and formats and out:
        written = write_polars(analysis, out, formats, force)
        note(f"Wrote {written[0]}" if len(written) == 1 else f"Wrote {len(written):,} polar files to {out}")
    if len(analysis) and plot:
        _write_plot(analysis, _analysed(points), plot, force)
    if as_json:
        print_json(table)
    elif as_csv:
        print_csv(table)
    elif len(analysis) and only_compared:
        _show_comparison(analysis, table)
    elif len(analysis):
        _show_points(analysis, _analysed(points))
        if cl or (len(analysis) <= _MOST_COMPARED and len(analysis) * len(flows.angles) > 1):
            print()
            _show_comparison(analysis, compared := comparison(analysis, cl))
            return _remark(analysis.sections, points, compared)
    return _remark(analysis.sections, table)


@app.command(cls=options.EachOnce)
def fit(
    files: Files,
    out: options.Out,
    model: Annotated[
        str | None,
        typer.Option(metavar="M", help="Go through this model's autoencoder: packaged, a folder or models:/..."),
    ] = None,
    formats: options.Formats = None,
    chord: options.Chord = 1.0,
    workspace: options.Workspace = None,
    force: options.Force = False,
) -> int:
    """The nearest valid CS-Rep to each section, and how far from it that is."""
    check_formats(formats or (), chord)
    generator = airfoilgen.load(model, workspace=workspace).generator if model else None
    sections = Sections.of(files)
    fits = fit_through(sections, generator)
    if len(fitted := fits.table.drop_nulls("output")):
        fits.save(out, formats or (), chord, force)
        note_unit_chord(formats or (), chord)
        show_table(fitted, ("file", "output", "fit_error", "good"), most=40)
        print(f"\nWrote {len(fitted):,} sections and fits.csv to {out}.")
        print(f"The median error is {statistics.median(fitted['fit_error']):.1e} of the chord.")
    return _remark(sections, fits.table)
