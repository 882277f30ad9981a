"""A state as files, written by the same calls as on the command line."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from airfoilgen.api.model import Model
from airfoilgen.api.polar_files import save_polars
from airfoilgen.files.safe_text import file_stem
from airfoilgen.files.writers import FORMATS
from airfoilgen.report.page import render_report
from airfoilgen.ui.jobs import judged
from airfoilgen.ui.state import State, Verdict, Work

POLAR_FORMATS = ("xfoil", "aerodyn")


class File(NamedTuple):
    name: str
    content: bytes


def export(model: Model, state: State, kind: str, chord: float) -> File:
    """`kind` is one of FORMATS or POLAR_FORMATS, "brief", "report" or "everything"."""
    stem = file_stem(state.draft.name)
    if kind == "brief":
        return File(f"{stem}.toml", state.draft.toml().encode())
    verdict = state.verdict if state.verdict and state.is_judged else judged(Work.unwatched(model, state))
    if kind == "report":
        is_together = state.chosen is not None and not verdict.is_by_xfoil
        designs = state.collection.designs if state.collection and is_together else verdict.designs
        return File(f"{stem}.html", render_report(replace(designs, shortfall=verdict.conflict)).encode())
    if kind in FORMATS:
        suffix = ".lednicer.dat" if kind == "lednicer" else FORMATS[kind].suffix
        return File(stem + suffix, _section(state, verdict, kind, chord))
    with _folder() as folder:
        if kind in POLAR_FORMATS:
            (path,) = _save_polars(model, state, verdict, folder, [kind])
            return File(path.name, path.read_bytes())
        _save_everything(model, state, verdict, folder / stem, chord)
        archive = shutil.make_archive(str(folder / "archive"), "zip", folder, stem)
        return File(f"{stem}.zip", Path(archive).read_bytes())


@contextmanager
def _folder() -> Iterator[Path]:
    with TemporaryDirectory(prefix="airfoilgen-") as name:
        yield Path(name)


def _section(state: State, verdict: Verdict, format: str, chord: float) -> bytes:
    files = verdict.designs.files([format], chord, _title(state))
    return files[FORMATS[format].path(verdict.summary["name"])].encode()


def _title(state: State) -> str | None:
    """The command line names no family's sections after it."""
    return None if state.draft.is_family else state.draft.name


def _save_polars(model: Model, state: State, verdict: Verdict, folder: Path, formats: list[str]) -> list[Path]:
    flow = {name: value for name, value in state.flow.as_dict().items() if name != "alpha"}
    with _folder() as scratch:
        section = scratch / f"{file_stem(state.draft.name)}.dat"
        section.write_bytes(_section(state, verdict, "selig", 1))
        return save_polars(section, folder, formats, evaluator=model.evaluator, **flow)


def _save_everything(model: Model, state: State, verdict: Verdict, folder: Path, chord: float) -> None:
    verdict.designs.save(folder / "designs", list(FORMATS), chord, report=True, name=_title(state))
    if state.collection and state.collection.designs is not verdict.designs:
        state.collection.designs.save(folder / state.collection.kind, list(FORMATS), chord, report=True)
    _save_polars(model, state, verdict, folder / "polars", list(POLAR_FORMATS))
    (folder / f"{folder.name}.toml").write_text(state.draft.toml(), encoding="utf-8")
    # `design` finds a brief's reference beside it.
    for name, content in cited_files(state).items():
        (folder / name).write_bytes(content)


def cited_files(state: State) -> dict[str, bytes]:
    cited = {table.get("reference") for table in state.draft.stations}
    return {name: source.content for name, source in state.sources.items() if name in cited and source.content}


def command_for(state: State, flags: str) -> str | None:
    """The command that gives the section that is shown from the brief's file, if one does."""
    kind = state.collection.kind if state.collection and state.origin == "chosen" else state.origin
    options = {"finished": "", "closest": "", "family": ""}
    if state.collection:
        options["choices"] = f"-n {state.collection.asked}"
    if (own := options.get(kind)) is None or not state.is_judged:
        return None
    words = ("airfoilgen design", f"{file_stem(state.draft.name)}.toml", own, "--out out", flags)
    return " ".join(filter(None, words))
