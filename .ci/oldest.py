"""Print each dependency at the lower bound that pyproject.toml declares, unless that version is the installed one."""

import tomllib
from importlib.metadata import version
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

# Its older builds on PyPI bring 3 GB of CUDA with them.
LEFT_AS_INSTALLED = {"torch"}

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
for requirement in map(Requirement, project["dependencies"]):
    (oldest,) = (Version(bound.version) for bound in requirement.specifier if bound.operator == ">=")
    if requirement.name not in LEFT_AS_INSTALLED and oldest != Version(version(requirement.name)):
        print(f"{requirement.name}=={oldest}")
