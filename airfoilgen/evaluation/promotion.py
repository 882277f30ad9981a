"""Whether one model may replace another, judged on validation data."""

import copy
from typing import NamedTuple, cast

from torch import Tensor

from airfoilgen.evaluation.evaluate import evaluate
from airfoilgen.evaluation.scores import LEAST_CLASS_MEMBERS, class_members, spread_against
from airfoilgen.geometry.distance import OUTLINE_POINTS, by_arc_length
from airfoilgen.models.card import Scores
from airfoilgen.models.generator import Generator
from airfoilgen.training.data import Shapes

# Samples in each class. With fewer, a worse model could win by luck.
_LEAST_SAMPLES = 256
# Not the seed of the scores in a card, which a user may have chosen settings by.
_SEED = 1


class _Floor(NamedTuple):
    """A score passes if it is `enough`, or if it is within `slack` of the rival's."""

    enough: float
    slack: float


_FLOORS = {
    "valid": _Floor(enough=0.99, slack=0.0),
    "class_accuracy_worst": _Floor(enough=0.95, slack=0.03),
    "spread_mean": _Floor(enough=0.8, slack=0.03),
    "spread_worst": _Floor(enough=0.5, slack=0.05),
}
_ACCURACIES = ("class_accuracy_mean", "exact_near")
# How far one accuracy may fall.
_TRADE = 0.01


def compare(
    challenger: Generator, rival: Generator, per_class: int, sections: Tensor, validation: Shapes
) -> tuple[Scores, Scores]:
    """Both models' scores on the same requests and noise, by the challenger's evaluator.

    `sections` are the profiles that give exact targets.
    """
    rival = copy.copy(rival)
    rival.evaluator = challenger.evaluator
    per_class = max(per_class, _LEAST_SAMPLES)
    challenger_scores, challenger_grid = evaluate(challenger, per_class, sections, seed=_SEED)
    rival_scores, rival_grid = evaluate(rival, per_class, sections, seed=_SEED)

    # A small dataset fills few classes. In the others, the rival's own hits show how varied a class can be.
    references = []
    for members, ordinates, hit in zip(class_members(validation), rival_grid.ordinates, rival_grid.hit, strict=True):
        if len(members) < LEAST_CLASS_MEMBERS:
            members = by_arc_length(ordinates, OUTLINE_POINTS)[hit]
        references.append(members)
    return (
        {**challenger_scores, **spread_against(challenger_grid, references)},
        {**rival_scores, **spread_against(rival_grid, references)},
    )


def objections(challenger: Scores, rival: Scores, must_gain: bool = True) -> list[str]:
    """Each score in which the challenger falls short of its rival.

    With `must_gain`, what one accuracy loses the other must gain. A fine-tuned model is not held to that against its
    parent, since it gives up a little everywhere to learn a user's sections.
    """
    ours, theirs = cast(dict[str, float], challenger), cast(dict[str, float], rival)
    short = []
    for name, floor in _FLOORS.items():
        # Written so that a score that is not a number falls short.
        if name in theirs and not ours.get(name, 0) >= min(floor.enough, theirs[name] - floor.slack):
            short.append(name)
    gains = {name: ours.get(name, 0) - theirs.get(name, 0) for name in _ACCURACIES}
    if min(gains.values()) < -_TRADE or (must_gain and sum(gains.values()) < 0):
        short += [name for name, gain in gains.items() if gain < 0]
    return [f"its {name} is {ours.get(name, 0):.4f}, against {theirs[name]:.4f}" for name in short]
