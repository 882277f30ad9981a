"""Pages that hold their own pictures, from templates that escape all text."""

import base64
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from airfoilgen.report.plots import image
from airfoilgen.spec.display import cell


def _embedded(figure: Figure) -> str:
    return "data:image/png;base64," + base64.b64encode(image(figure)).decode()


def render(template: str, **content: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["embedded"], environment.globals["cell"] = _embedded, cell
    return environment.get_template(template).render(content)
