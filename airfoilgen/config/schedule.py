"""Checking a cron line with the reader that will run it."""

from functools import cache
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

NIGHTLY = "0 2 * * *"
_FIELDS = 5


@cache
def _prefects_reader() -> Any:
    """Prefect's own copy of croniter, loaded by itself: importing Prefect would fix its settings too early."""
    package: Any = find_spec("prefect")
    spec: Any = spec_from_file_location("croniter", Path(package.origin).parent / "_vendor/croniter/croniter.py")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.croniter


def check_schedule(line: str) -> None:
    """Raise ValueError unless Prefect reads the line as any cron does, and it comes due."""
    refusal = f"{line!r} is not a cron line such as '{NIGHTLY}' or '@daily'"
    if len(line.split()) > _FIELDS:
        raise ValueError(f"{refusal}: give five fields, from the minute on; Prefect would take a sixth for seconds")
    if {"h", "r"} & set(line.lower().split()):
        raise ValueError(f"{refusal}: Prefect takes no hashed or random fields")
    try:
        _prefects_reader()(line).get_next()
    except ValueError as error:
        raise ValueError(f"{refusal}: {error}") from None
