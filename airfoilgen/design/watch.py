"""Following a search as it runs, and stopping it."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

import numpy as np
from torch import Tensor

from airfoilgen.base.errors import Cancelled


class Progress(NamedTuple):
    # "searching", "varying", "explaining" or "confirming".
    stage: str
    # How many shapes have been tried so far, and the latest (2, N). It need not be valid or within the limits yet.
    tried: int
    ordinates: np.ndarray


@dataclass
class Watch:
    progress: Callable[[Progress], None] | None = None
    cancel: Event | None = None
    stage: str = "searching"
    tried: int = 0

    def saw(self, ordinates: Tensor) -> None:
        if self.cancel and self.cancel.is_set():
            raise Cancelled("the search was cancelled")
        self.tried += 1
        if self.progress:
            self.progress(Progress(self.stage, self.tried, ordinates.numpy().copy()))
