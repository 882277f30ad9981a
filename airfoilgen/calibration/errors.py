"""How far an evaluator is from XFoil on simulated points."""

import polars as pl
import torch

from airfoilgen.aero.evaluator import UNCERTAIN, Surrogate
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.calibration.examples import simulated
from airfoilgen.calibration.fitting import errors_of
from airfoilgen.dataset.rows import BATCH, accepted, as_tensor
from airfoilgen.geometry.stations import STATION_COUNT

# For each group of points: their count, and each figure's median error, its 90th percentile and its coverage.
Errors = dict[str, dict[str, float]]

_MOST_WORSENING, _LEAST_POINTS = 1.15, 200

_IS_CLEAN = (pl.col("flap") == 0) & (pl.col("mach") == 0)
_GROUPS = {
    "all": pl.lit(True),
    "designs": (pl.col("family") == "design") & _IS_CLEAN,
    "real": (pl.col("family") == "real") & _IS_CLEAN,
    "library": pl.col("family") == "library",
    "wide": pl.col("family") == "wide",
    "flap": pl.col("flap") != 0,
    "mach": (pl.col("mach") != 0) & (pl.col("flap") == 0),
}


@torch.no_grad()
def point_errors(evaluator: Surrogate, rows: pl.DataFrame) -> pl.DataFrame:
    """The accepted rows, with the size of each figure's error and whether it is within the uncertainty."""
    parts = []
    for batch in accepted(rows).iter_slices(BATCH):
        truth = simulated(batch)
        aero = evaluator(as_tensor(batch["ordinates"], 2, STATION_COUNT), OperatingPoint(*truth.flow.unbind(1)))
        errors = errors_of(aero, truth).abs()
        columns = {f"{name}_error": errors[:, number] for number, name in enumerate(UNCERTAIN)}
        if aero.log_uncertainty is not None:
            within = errors <= aero.log_uncertainty.exp()
            columns |= {f"{name}_within": within[:, number] for number, name in enumerate(UNCERTAIN)}
        parts.append(batch.drop("ordinates", "speed").with_columns(**{k: v.numpy() for k, v in columns.items()}))
    return pl.concat(parts)


def held_out_errors(evaluator: Surrogate, rows: pl.DataFrame) -> Errors:
    """Errors in drag and in the suction peak are relative."""
    errors = pl.col("^.*_error$")
    summary = [
        pl.len().alias("points"),
        errors.median().name.replace("error", "median"),
        errors.quantile(0.9).name.replace("error", "p90"),
        pl.col("^.*_within$").mean(),
    ]
    points = point_errors(evaluator, rows)
    groups = {name: points.filter(members) for name, members in _GROUPS.items()}
    return {name: group.select(summary).row(0, named=True) for name, group in groups.items() if len(group)}


def objections(challenger: Errors, champion: Errors) -> list[str]:
    """Why the challenger may not replace the champion, from their errors on the same held-out points."""
    found = []
    for group, ours in challenger.items():
        # Overall drag may not be worse at all. The rest may by a little, since few points make a noisy median.
        for figure in ("cd_median", "cd_p90", "cl_median", "cm_median", "cp_min_median"):
            allowed = 1.0 if (group, figure) == ("all", "cd_median") else _MOST_WORSENING
            if (group == "all" or ours["points"] >= _LEAST_POINTS) and ours[figure] > allowed * champion[group][figure]:
                found.append(f"its {figure} on {group} is {ours[figure]:.4f}, against {champion[group][figure]:.4f}")
    return found
