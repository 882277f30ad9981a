"""One tab's history, and the one job at a time that it runs. Only the latest state's jobs ever start."""

import asyncio
import logging
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import NamedTuple

from airfoilgen.api.editing import check_brief
from airfoilgen.api.model import Model
from airfoilgen.base.errors import InputError
from airfoilgen.ui.state import Change, History, Job, State, Work

THREADS = ThreadPoolExecutor(8, "airfoilgen-ui")
_log = logging.getLogger(__name__)


class Progress(NamedTuple):
    words: str
    share: float | None = None


def explain(error: Exception) -> str:
    """The message of a user's error. Any other is logged, since the page must go on."""
    if isinstance(error, InputError | OSError):
        return str(error)
    _log.error("the page's work failed", exc_info=error)
    return f"that failed with {type(error).__name__}, and the terminal has the details"


class Session:
    """Its methods belong to the event loop. `on_change` is called whenever there is something new to show."""

    def __init__(self, model: Model, history: History, on_change: Callable[[], None]) -> None:
        self.model, self.history, self._on_change = model, history, on_change
        self.progress: Progress | None = None
        self._stirred = asyncio.Event()

    @property
    def state(self) -> State:
        return self.history.present

    def edit(self, change: Change, gesture: Hashable = None) -> None:
        """A step that can be undone. The moves of a `gesture` make one step."""
        state = change(self.state)
        if state == self.state:
            return
        # A hand that is moving cannot wait for this, and its job would say the same.
        if gesture is None and state.draft != self.state.draft:
            check_brief(self.model, state.draft.document(), state.references)
        self._become(self.history.edited(state, gesture))

    def amend(self, change: Change) -> None:
        """A change that is part of the last step."""
        self._become(replace(self.history, present=change(self.state)))

    def touch(self) -> None:
        """Have the state shown again, changed or not."""
        self._on_change()

    def undo(self) -> None:
        self._become(self.history.undone())

    def redo(self) -> None:
        self._become(self.history.redone())

    def _become(self, history: History) -> None:
        self.history = history
        self._stirred.set()
        self._on_change()

    async def work(self) -> None:
        """Run jobs until this is cancelled. One that is cut short stays owed."""
        while True:
            await self._until(lambda: bool(self.state.jobs))
            job = self.state.jobs[0]
            if job.pause:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._while_due(job), job.pause)
            if self._is_due(job):
                await self._run(job)

    def _is_due(self, job: Job) -> bool:
        return self.state.jobs[:1] == (job,)

    async def _while_due(self, job: Job) -> None:
        await self._until(lambda: not self._is_due(job))

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self._stirred.clear()
            await self._stirred.wait()

    async def _run(self, job: Job) -> None:
        loop, cancel = asyncio.get_running_loop(), Event()

        def hear(words: str, share: float | None, change: Change | None) -> None:
            if self._is_due(job) and not cancel.is_set():
                self.progress = Progress(words, share)
                self.touch()
                if change:
                    self.amend(change)

        def tell(words: str, share: float | None, change: Change | None) -> None:
            if not cancel.is_set():
                loop.call_soon_threadsafe(hear, words, share, change)

        outcome = loop.run_in_executor(THREADS, job.run, Work(self.model, self.state, cancel, tell))
        outcome.add_done_callback(lambda _: self._stirred.set())
        # A quick job is waited for, so that a fast hand never has several running. A slow one is left to end itself.
        try:
            await self._until(lambda: outcome.done() or (job.is_slow and not self._is_due(job)))
            if outcome.done():
                self._conclude(job, outcome)
        finally:
            cancel.set()
            outcome.cancel()
            self.progress = None

    def _conclude(self, job: Job, outcome: asyncio.Future[Change]) -> None:
        try:
            change = outcome.result()
            if self._is_due(job):
                self.amend(lambda state: change(replace(state, jobs=state.jobs[1:])))
            elif job.kind == "preview" and self.state.jobs and self.state.jobs[0].kind == "preview":
                self.amend(change)
        except Exception as error:
            if self._is_due(job):
                problem = explain(error)
                self.amend(lambda state: replace(state, jobs=(), problem=problem))
