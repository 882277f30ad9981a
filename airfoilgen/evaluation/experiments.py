"""The paper's experiments (section 4). They publish figures, so they alone use the test split."""

from typing import Any, NamedTuple

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from airfoilgen.aero.neuralfoil import neuralfoil
from airfoilgen.aero.xfoil.process import is_installed
from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.evaluation.evaluate import real_reconstruction
from airfoilgen.evaluation.populations import compare_populations
from airfoilgen.evaluation.scores import (
    GridSamples,
    Sampler,
    class_spread,
    evenly,
    graded_grid,
    reconstruction,
    sampler_of,
)
from airfoilgen.evaluation.starts import compare_starts
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length, curve_deviation
from airfoilgen.geometry.measures import faults, is_sound, is_wavy
from airfoilgen.geometry.stations import selig_points
from airfoilgen.geometry.usable import is_usable
from airfoilgen.models.generator import Generator
from airfoilgen.report import plots
from airfoilgen.report.methods import DIAGONAL, Exhibit
from airfoilgen.spec.grid import CLASS_COUNT, GRID_POINT, OFF_GRID, STEPS, classify, grid_position
from airfoilgen.spec.requests import requested_values
from airfoilgen.training.data import Shapes, TrainingData

_XFOIL_PER_CLASS = 4
_GALLERY = 20


class Outcome(NamedTuple):
    figures: dict[str, Any]
    pictures: dict[str, Figure]
    # For the pictures that set the methods side by side.
    exhibit: Exhibit


def _gallery(ordinates: Tensor, title: str, columns: int) -> Figure:
    captions = plots.performance_captions(requested_values(ordinates, GRID_POINT, neuralfoil()).cpu().numpy())
    return plots.gallery(ordinates.cpu().numpy(), captions, title, columns)


def _reconstruction_pictures(generator: Generator, shapes: Shapes) -> dict[str, Figure]:
    """Figs 2 and 7."""
    rows = evenly(len(shapes), 12)
    truths, decoded = shapes.ordinates[rows], generator.profiles(generator.encode(shapes.outline[rows]))
    captions = [f"Hausdorff {error:.1e}" for error in curve_deviation(decoded, truths).hausdorff.tolist()]
    swept = sweep(shapes.csrep[evenly(len(shapes), 3)].cpu())
    return {
        "sweep": plots.sweeps(swept.ordinates.numpy(), swept.csrep.numpy()),
        "reconstruction": plots.gallery(
            decoded.cpu().numpy(), captions, "Test shapes in red, their decodings in blue", 4, truths.cpu().numpy()
        ),
    }


def _flaws(ordinates: Tensor) -> dict[str, Tensor]:
    return {**faults(ordinates), "wavy": is_wavy(ordinates)}


def unconditional(ordinates: Tensor, training: Shapes, held_out: Shapes) -> dict[str, Any]:
    """Tables 4 and 5, for samples that were asked for nothing."""
    return {
        "samples": len(ordinates),
        "sound": is_sound(ordinates).float().mean().item(),
        "valid": is_usable(ordinates).float().mean().item(),
        "faults": {name: int(has.sum()) for name, has in _flaws(ordinates).items()},
        **compare_populations(by_arc_length(ordinates, OUTLINE_POINTS), training.outline, held_out.outline),
    }


def _by_xfoil(grid: GridSamples) -> dict[str, Any]:
    """Accuracy is graded by the network that made the labels, so XFoil grades a few samples too."""
    ordinates, values = (part[:, :_XFOIL_PER_CLASS].cpu() for part in (grid.ordinates, grid.values))
    asked = torch.arange(CLASS_COUNT).repeat_interleave(ordinates.shape[1])
    points = pl.DataFrame({"re": [GRID_POINT.re] * len(asked), "alpha": [GRID_POINT.alpha] * len(asked)})
    results = xfoil_columns(list(selig_points(ordinates.flatten(0, 1).numpy())), points).fill_null(torch.nan)
    cl, cd = (torch.tensor(results[f"xfoil_{name}"].to_numpy()) for name in ("cl", "cd"))
    return {
        "samples": len(asked),
        "converged": int(cd.isfinite().sum()),
        "accuracy": (classify(cl, cd) == asked)[cd.isfinite()].float().mean().item(),
        "median_cd_difference": (cd / values[..., 1].flatten() - 1).abs().nanmedian().item(),
    }


def _conditional(grid: GridSamples, training: Shapes) -> dict[str, Any]:
    """Tables 2 and 6."""
    classes = torch.arange(CLASS_COUNT)[:, None]
    lift_step, drag_step = grid_position(grid.values[..., 0], grid.values[..., 1]).floor().cpu().unbind(-1)
    in_lift, in_drag, valid = lift_step == classes // STEPS, drag_step == classes % STEPS, grid.valid.cpu()
    members = (training.grid_class - OFF_GRID).bincount(minlength=CLASS_COUNT + 1)[1:]
    return {
        "samples_per_class": grid.hit.shape[1],
        **grid.scores(),
        **class_spread(grid, training),
        "in_class_valid_or_not": (in_lift & in_drag).float().mean().item(),
        "lift_accuracy": (in_lift & valid).float().mean().item(),
        "drag_accuracy": (in_drag & valid).float().mean().item(),
        "class_accuracy": grid.accuracy.tolist(),
        "training_shapes": members.tolist(),
        "unfilled_classes": (members == 0).nonzero()[:, 0].tolist(),
    }


def _exhibit(grid: GridSamples, free: Tensor) -> Exhibit:
    first_flawed = {name: free[has][0].cpu().numpy() for name, has in _flaws(free).items() if has.any()}
    ordinates, values, hit = (part[DIAGONAL].cpu().numpy() for part in (grid.ordinates, grid.values, grid.hit))
    return Exhibit(free[:_GALLERY].cpu().numpy(), first_flawed, ordinates[:, 0], values, hit)


def _generation(sampler: Sampler, grid: GridSamples, data: TrainingData, unconditional_count: int) -> Outcome:
    """Tables 2, 4, 5 and 6, and Figs 9 to 11."""
    free, training = sampler(torch.full([unconditional_count], OFF_GRID), 0), data.window()
    figures = {
        "conditional": _conditional(grid, training),
        "unconditional": unconditional(free, training, data.held_out("test")),
    }
    pictures = {
        "unconditional": _gallery(free[:_GALLERY], "The first unconditional samples", 4),
        "conditional": _gallery(
            grid.ordinates[:, 0], "The first sample of each class: lift rises downward, drag to the right", STEPS
        ),
        "classes": plots.class_scatter(grid.values.cpu().numpy(), grid.accuracy.cpu().numpy()),
    }
    return Outcome(figures, pictures, _exhibit(grid, free))


@torch.no_grad()
def rival_experiments(sampler: Sampler, data: TrainingData, per_class: int, unconditional_count: int) -> Outcome:
    """Those that apply to any method."""
    return _generation(sampler, graded_grid(sampler, neuralfoil(), per_class), data, unconditional_count)


@torch.no_grad()
def paper_experiments(generator: Generator, data: TrainingData, per_class: int, unconditional_count: int) -> Outcome:
    """Those, and Tables 3 and 7, which need the autoencoder."""
    sampler = sampler_of(generator)
    grid = graded_grid(sampler, neuralfoil(), per_class)
    figures, pictures, exhibit = _generation(sampler, grid, data, unconditional_count)
    figures["conditional"]["starts"] = compare_starts(generator, data.window(), per_class)
    if is_installed():
        figures["conditional"]["xfoil"] = _by_xfoil(grid)
    splits = {"train": data.window(), "validation": data.held_out("validation"), "test": data.held_out("test")}
    figures["reconstruction"] = {name: reconstruction(generator, shapes.ordinates) for name, shapes in splits.items()}
    figures["reconstruction"]["real"] = real_reconstruction(generator, data, "test")
    return Outcome(figures, pictures | _reconstruction_pictures(generator, splits["test"]), exhibit)
