"""The commands that take users' own sections."""

import json
import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import airfoilgen
from airfoilgen.base.errors import InputError
from airfoilgen.cli import options
from airfoilgen.cli.output import BAD_INPUT, note, note_unit_chord, show_table

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer()

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files, folders, or names such as naca2412 and clarky.")
]
_SHAPE = ("file", "max_thickness", "thickness_position", "max_camber", "te_gap")
_FLOW = ("alpha", "cl", "xfoil_cl", "cd", "xfoil_cd", "cm", "xfoil_cm", "confidence")
_MOST_PLOTTED = 10


def _remark(table: "pl.DataFrame") -> int:
    """Tell of what was mended or refused, and return the exit status."""
    for file, notes, error in table.select("file", "notes", "error").unique(maintain_order=True).iter_rows():
        if error or notes:
            note(f"error: {error}" if error else f"note: {file}: {notes}")
    return BAD_INPUT if table["error"].count() else 0


def _json(table: "pl.DataFrame") -> str:
    import polars as pl

    # By way of text, so that a float32 shows only the digits it has.
    rows = table.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)).fill_nan(None).to_dicts()
    kept = ({key: row[key] for key in (("file", "error") if row["error"] else row.keys() - {"error"})} for row in rows)
    return (
        "[\n" + ",\n".join(json.dumps({key: row[key] for key in table.columns if key in row}) for row in kept) + "\n]"
    )


@app.command()
def analyze(
    files: Files,
    re: options.Reynolds = 2e6,
    alpha: Annotated[
        str, typer.Option(metavar="DEG", help="From the file's x axis. START:STOP[:STEP] gives a polar.")
    ] = "0",
    n_crit: Annotated[float, typer.Option(metavar="N", help="Transition's amplification factor.")] = 9.0,
    xtr: Annotated[float, typer.Option(metavar="X", help="Force transition here on both surfaces.")] = 1.0,
    xfoil: options.XFoil = False,
    as_json: options.Json = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw shapes and polars to a .png, .svg or .pdf.")
    ] = None,
    force: options.Force = False,
) -> int:
    """Geometry, and performance at a point or over a polar."""
    from airfoilgen.api.analysis import analyze_sections
    from airfoilgen.files.folder import check_free, write_files
    from airfoilgen.files.sections import Sections
    from airfoilgen.files.writers import csv_text

    if as_json and as_csv:
        raise InputError("choose one of --json and --csv")
    sections = Sections.of(files)
    if plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf") or len(sections.read) > _MOST_PLOTTED:
            raise InputError(f"--plot takes a .png, .svg or .pdf file, and at most {_MOST_PLOTTED} sections")
        check_free(plot.parent, [plot.name], force, inputs=sections.paths)
    table = analyze_sections(sections, alpha, re, n_crit, xtr, xfoil)
    analysed = table.filter(table["error"].is_null())
    if as_json or as_csv:
        print(_json(table) if as_json else csv_text(table).removesuffix("\n"))
    elif len(analysed) > len(sections.read):
        show_table(analysed.gather_every(len(analysed) // len(sections.read)), _SHAPE)
        print()
        show_table(analysed, ("file", *_FLOW))
    elif len(analysed):
        show_table(analysed, (*_SHAPE, *_FLOW))
    if plot and len(analysed):
        from airfoilgen.report import comparison, plots

        figure = comparison.analysis(sections.placed.ordinates, analysed)
        write_files(plot.parent, {plot.name: plots.image(figure, plot.suffix[1:].lower())}, force)
        note(f"Wrote {plot}")
    return _remark(table)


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
    fits = airfoilgen.load(model, workspace=workspace).fit(files) if model else airfoilgen.fit(files)
    if len(fitted := fits.table.drop_nulls("output")):
        fits.save(out, formats or (), chord, force)
        note_unit_chord(formats or (), chord)
        show_table(fitted, ("file", "output", "fit_error", "good"), most=40)
        print(f"\nWrote {len(fitted):,} sections and fits.csv to {out}.")
        print(f"The median error is {statistics.median(fitted['fit_error']):.1e} of the chord.")
    return _remark(fits.table)
