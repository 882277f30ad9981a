"""From files and names to states: what the command is given, and what the page is given later."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from airfoilgen.api.editing import check_brief
from airfoilgen.api.examples import example_paths
from airfoilgen.api.model import Model
from airfoilgen.base.decoding import decode
from airfoilgen.base.errors import InputError
from airfoilgen.base.toml import parse_toml, read_toml
from airfoilgen.files.reader import read_section
from airfoilgen.spec.brief import read_briefs
from airfoilgen.ui import edits, jobs
from airfoilgen.ui.drafts import Draft, Table
from airfoilgen.ui.sources import file_name, find, with_file
from airfoilgen.ui.state import State, Work

_FIRST_EXAMPLE = "f3b_glider"


def _is_brief(name: str) -> bool:
    return name.lower().endswith(".toml")


def _draft(table: Table, name: str) -> Draft:
    """As on the command line, a brief with no name has its file's."""
    return Draft.of({"name": PurePath(name).stem[:200], **table})


def with_example(state: State, path: Path) -> State:
    return edits.with_brief_opened(state, _draft(read_toml(path), path.name))


def with_section(state: State, name: str, is_pinned: bool) -> State:
    _, source = find(state.sources, name)
    return edits.with_pin(state, source.shape) if is_pinned else edits.with_shape_opened(state, source.shape)


def with_uploads(state: State, files: Sequence[tuple[str, bytes]], is_pinned: bool) -> State:
    """Names and contents. A brief among them is opened, and may cite the others. Otherwise the last section is."""
    briefs = [(name, content) for name, content in files if _is_brief(name)]
    if len(briefs) > 1:
        raise InputError("that is several briefs; a tab shows one")
    for name, content in files:
        if not _is_brief(name):
            state = replace(state, sources=with_file(state.sources, name, content))
    if not briefs:
        if state.draft.table.get("reference") in {file_name(name) for name, _ in files}:
            state = replace(state, origin="kept", jobs=(jobs.judging(),))
        return with_section(state, file_name(files[-1][0]), is_pinned)
    name, content = briefs[0]
    return edits.with_brief_opened(state, _draft(parse_toml(decode(content), file_name(name)), name))


def _with_local(state: State, name: str) -> State:
    """A file that the command line names, or that its brief does. Any other name is looked up when it is used."""
    read_section(name)
    if not os.path.isfile(name):  # noqa: PTH113  # Path's can raise
        return state
    content, earlier = Path(name).read_bytes(), state.sources.get(file_name(name))
    if earlier and earlier.content != content:
        raise InputError(f"two of the brief's references are named {file_name(name)}; rename one")
    return replace(state, sources=with_file(state.sources, name, content))


def first_state(model: Model, given: str | None) -> State:
    """What each new tab starts from. Its first job is done here, which also warms the model up."""
    state = State(edits.starter(), find({}, "naca0012")[1].shape, "opened")
    if given is None:
        state = with_example(state, next(path for path in example_paths() if path.stem == _FIRST_EXAMPLE))
    elif _is_brief(given):
        for brief in read_briefs(given):
            state = _with_local(state, brief.reference) if brief.reference else state
        state = with_example(state, Path(given))
    else:
        state = _with_local(state, given)
        name, source = find(state.sources, given)
        state = edits.with_brief_opened(replace(state, sources={name: source}), edits.starter(name, source.shape))
        state = edits.with_shape_opened(state, source.shape)
    check_brief(model, state.draft.document(), state.references)
    change = state.jobs[0].run(Work.unwatched(model, state))
    return change(replace(state, jobs=state.jobs[1:]))
