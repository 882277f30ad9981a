"""The sections that a tab knows: those it was given, and those found by name. It reads no other file."""

from collections.abc import Mapping
from pathlib import PureWindowsPath

from airfoilgen.api.editing import Shape
from airfoilgen.base.errors import InputError
from airfoilgen.files.reader import named_section, section_from
from airfoilgen.files.safe_text import file_stem, printable
from airfoilgen.ui.drafts import Draft
from airfoilgen.ui.state import Source

MOST_FILES = 32


def file_name(path: str) -> str:
    """What a brief calls a file that the page was given: its plain name, with no folder."""
    return file_stem(PureWindowsPath(path).name)


def with_file(sources: Mapping[str, Source], path: str, content: bytes) -> dict[str, Source]:
    name = file_name(path)
    if name not in sources and sum(source.content is not None for source in sources.values()) == MOST_FILES:
        raise InputError(f"a tab holds at most {MOST_FILES} files; open another tab")
    section = section_from(content, name)
    return {**sources, name: Source(section, Shape.of_section(section), content)}


def find(sources: Mapping[str, Source], name: str) -> tuple[str, Source]:
    """A section that the tab has, or else one of the database or a NACA designation, with the name to cite it by."""
    for known in (name, file_name(name)):
        if known in sources:
            return known, sources[known]
    try:
        section = named_section(name)
    except InputError as error:
        if PureWindowsPath(name).suffix.isascii() and PureWindowsPath(name).suffix[1:].isalpha():
            raise InputError(f"{printable(name)}: the page reads only files that it is given; upload it") from None
        raise error from None
    return name, Source(section, Shape.of_section(section))


def with_references(sources: Mapping[str, Source], draft: Draft) -> tuple[dict[str, Source], Draft]:
    """The files that the tab was given and the sections that the brief cites, and the brief with their names."""
    kept = {name: source for name, source in sources.items() if source.content is not None}
    stations = []
    for table in draft.stations:
        if cited := table.get("reference"):
            name, kept[name] = find({**sources, **kept}, cited)
            table = table if name == cited else {**table, "reference": name}
        stations.append(table)
    return kept, Draft(tuple(stations), draft.current, draft.family_name)
