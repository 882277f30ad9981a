"""The example briefs that come with the package."""

from importlib.resources import files
from pathlib import Path


def example_paths() -> list[Path]:
    """Briefs for one section first, and then families."""
    folder = Path(str(files("airfoilgen.examples")))
    return [*sorted(folder.glob("*.toml")), *sorted(folder.glob("families/*.toml"))]
