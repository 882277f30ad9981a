"""The paper's experiments (section 4). Each gives its figures, and its pictures by name."""

from typing import Any

import polars as pl
import torch
from matplotlib.figure import Figure
from torch import Tensor

from airfoilgen.aero.xfoil.process import is_installed
from airfoilgen.aero.xfoil.table import xfoil_columns
from airfoilgen.dataset.rows import SPLITS
from airfoilgen.evaluation.populations import compare_populations
from airfoilgen.evaluation.scores import GridSamples, class_spread, evenly, reconstruction, sample_grid
from airfoilgen.evaluation.starts import compare_starts
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length, curve_deviation
from airfoilgen.geometry.measures import faults, is_sound, is_wavy
from airfoilgen.geometry.stations import selig_points
from airfoilgen.models.autoencoder import Autoencoder
from airfoilgen.models.batched import sample_profiles
from airfoilgen.models.generator import Generator
from airfoilgen.report import plots
from airfoilgen.spec.grid import CLASS_COUNT, GRID_POINT, OFF_GRID, STEPS, class_requests, classify
from airfoilgen.spec.requests import requested_values
from airfoilgen.training.data import Shapes, TrainingData

Outcome = tuple[dict[str, Any], dict[str, Figure]]
_XFOIL_PER_CLASS = 4


def _gallery(generator: Generator, ordinates: Tensor, title: str, columns: int) -> Figure:
    captions = plots.performance_captions(requested_values(ordinates, GRID_POINT, generator.evaluator).cpu().numpy())
    return plots.gallery(ordinates.cpu().numpy(), captions, title, columns)


@torch.no_grad()
def reconstruction_pictures(generator: Generator, shapes: Shapes) -> dict[str, Figure]:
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


@torch.no_grad()
def unconditional(generator: Generator, count: int, training: Shapes, held_out: Shapes) -> Outcome:
    """Tables 4 and 5, and Fig. 9."""
    ordinates = sample_profiles(generator, class_requests(torch.full((count,), OFF_GRID)), seed=0)
    found = {name: int(held.sum()) for name, held in {**faults(ordinates), "wavy": is_wavy(ordinates)}.items()}
    figures = {"samples": count, "sound": is_sound(ordinates).float().mean().item(), "faults": found}
    figures |= compare_populations(by_arc_length(ordinates, OUTLINE_POINTS), training.outline, held_out.outline)
    return figures, {"unconditional": _gallery(generator, ordinates[:20], "The first unconditional samples", 4)}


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


@torch.no_grad()
def conditional(generator: Generator, per_class: int, training: Shapes, guidance: float | None = None) -> Outcome:
    """Tables 2, 6 and 7, and Figs 10 and 11."""
    grid = sample_grid(generator, per_class, guidance=guidance)
    in_class = classify(grid.values[..., 0], grid.values[..., 1]).cpu() == torch.arange(CLASS_COUNT)[:, None]
    members = (training.grid_class + 1).bincount(minlength=CLASS_COUNT + 1)[1:]
    figures: dict[str, Any] = {"samples_per_class": per_class, **grid.scores(), **class_spread(grid, training)}
    figures |= {"in_class_valid_or_not": in_class.float().mean().item(), "class_accuracy": grid.accuracy.tolist()}
    figures |= {"training_shapes": members.tolist(), "unfilled_classes": (members == 0).nonzero()[:, 0].tolist()}
    if isinstance(generator.codec, Autoencoder):
        figures["starts"] = compare_starts(generator, grid.latent, training)
        if is_installed():
            figures["xfoil"] = _by_xfoil(grid)
    pictures = {
        "conditional": _gallery(
            generator,
            grid.ordinates[:, 0],
            "The first sample of each class: lift rises downward, drag to the right",
            STEPS,
        ),
        "classes": plots.class_scatter(grid.values.cpu().numpy(), grid.accuracy.cpu().numpy()),
    }
    return figures, pictures


def all_experiments(
    generator: Generator, data: TrainingData, per_class: int, unconditional_count: int, guidance: float | None
) -> Outcome:
    """Tables 2 to 7 for one model, or those that apply to a baseline with no autoencoder."""
    splits = {split: data.split(split) for split in SPLITS}
    results: dict[str, Any] = {}
    results["conditional"], pictures = conditional(generator, per_class, splits["train"], guidance)
    results["unconditional"], more = unconditional(generator, unconditional_count, splits["train"], splits["test"])
    pictures |= more
    if isinstance(generator.codec, Autoencoder):
        results["reconstruction"] = {split: reconstruction(generator, shapes) for split, shapes in splits.items()}
        pictures |= reconstruction_pictures(generator, splits["test"])
    return results, pictures
