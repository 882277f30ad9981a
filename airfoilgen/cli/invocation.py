"""The options that choose a workspace and settings, which every workflow command takes."""

import inspect
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

from airfoilgen.cli import options
lazy from airfoilgen.api.evaluators import load_evaluator, load_start
lazy from airfoilgen.base.hardware import choose_device
lazy from airfoilgen.config.presets import evaluator_folders, resolve_settings
lazy from airfoilgen.config.settings import Settings
lazy from airfoilgen.flows.runtime import prefect_server
lazy from airfoilgen.storage.calibration import Calibration
lazy from airfoilgen.storage.dataset import Dataset
lazy from airfoilgen.storage.workspace import Workspace


@dataclass
class Invocation:
    preset: options.Preset = None
    recipe: options.Recipe = None
    folder: options.Workspace = None
    config: options.Config = None
    overrides: options.Overrides = None

    @cached_property
    def workspace(self) -> Workspace:
        return Workspace.at(self.folder)

    @cached_property
    def settings(self) -> Settings:
        return resolve_settings(self.preset, self.recipe, self.config, self.all_overrides)

    @property
    def all_overrides(self) -> list[str]:
        return list(self.overrides or ())

    @cached_property
    def dataset(self) -> Dataset:
        return Dataset(self.workspace, self.settings)

    @cached_property
    def calibration(self) -> Calibration:
        start = load_start(self.settings.calibrate.start, self.workspace.root)
        return Calibration(self.workspace, self.settings, start)

    @property
    def parameters(self) -> dict[str, Any]:
        """The same options as a flow's parameters."""
        paths = {"workspace": str(self.workspace.root), "config": self.config and str(self.config.resolve())}
        # A deployment's runs start in another folder, where a relative path would mean something else.
        folders = evaluator_folders(self.settings.model_dump(), Path.cwd())
        if library := self.settings.dataset.library:
            folders["dataset.library"] = library
        overrides = [*self.all_overrides, *(f"{key}={folder}" for key, folder in folders.items())]
        return {"preset": self.preset, "recipe": self.recipe, "overrides": overrides, **paths}

    @property
    def workspace_flag(self) -> str:
        return f" --workspace {shlex.quote(str(self.folder))}" if self.folder else ""

    @property
    def flags(self) -> str:
        """The same options as they would be typed."""
        given = [("preset", self.preset), ("recipe", self.recipe), ("config", self.config)]
        given += [("set", override) for override in self.overrides or ()]
        return self.workspace_flag + "".join(f" --{name} {shlex.quote(str(value))}" for name, value in given if value)

    def prefect(self) -> AbstractContextManager[None]:
        """A server to run flows against. It takes seconds to start, so the settings are checked first."""
        choose_device(self.dataset.settings.train.device)
        return prefect_server(self.workspace)


@dataclass
class EvaluatorInvocation(Invocation):
    """That of a command that gives figures, or trains on them."""

    evaluator: options.Evaluator = None

    @property
    def all_overrides(self) -> list[str]:
        chosen = [f"evaluator={self.evaluator}"] if self.evaluator else []
        return [*chosen, *super().all_overrides]

    def check_evaluator(self) -> None:
        if self.settings.evaluator:
            load_evaluator(self.settings.evaluator, workspace=self.folder)

    def prefect(self) -> AbstractContextManager[None]:
        self.check_evaluator()
        return super().prefect()


def with_settings(command: Callable[..., Any]) -> Callable[..., Any]:
    """Show Typer the fields of the command's first parameter, an Invocation, in its place."""
    first, *own = inspect.signature(command).parameters.values()
    shared = inspect.signature(first.annotation).parameters

    @wraps(command)
    def wrapper(**given: Any) -> Any:
        return command(first.annotation(**{name: given.pop(name) for name in shared}), **given)

    parameters = [*own, *shared.values()]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
