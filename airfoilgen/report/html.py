"""Pages from templates that escape all text."""

from functools import cache
from typing import Any

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from airfoilgen.spec.display import cell


@cache
def templates(*others: BaseLoader) -> Environment:
    """The report's templates, and any others that build on them."""
    loader = ChoiceLoader([*others, PackageLoader("airfoilgen.report")])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.globals["cell"] = cell
    return environment


def render(template: str, **content: Any) -> str:
    return templates().get_template(template).render(content)
