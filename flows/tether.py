"""Processes that cannot outlive the command that started them, even if it is killed outright.

Each runs under a keeper, which is this file as a script. The keeper reads a pipe from the command. The system closes
that pipe however the command ends, and the keeper then stops the process and all that it started.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO

# How long a process has to stop by itself before it is killed.
_GRACE_SECONDS = 12
# With -P, a folder in the current one cannot stand in for a package.
_PYTHON = (sys.executable, "-P")


@contextmanager
def tethered(
    module: Sequence[str], environment: Mapping[str, str], output: IO[bytes] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `python -m` with the arguments `module`. Yields the keeper, which ends when the process does."""
    # In a session of its own it does not hear Ctrl-C, so the command can stop its processes in order.
    keeper = subprocess.Popen(
        [*_PYTHON, __file__, *module],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=output,
        env={**os.environ, **environment},
        start_new_session=True,
    )
    try:
        yield keeper
    finally:
        keeper.communicate()
        _kill_group(keeper.pid)  # In case the keeper itself was killed.


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _keep(module: Sequence[str]) -> None:
    process = subprocess.Popen([*_PYTHON, "-m", *module], stdin=subprocess.DEVNULL)
    over = threading.Event()

    def watch(wait: Callable[[], object]) -> None:
        wait()
        over.set()

    signal.signal(signal.SIGTERM, lambda number, frame: over.set())
    for wait in (process.wait, lambda: os.read(sys.stdin.fileno(), 1)):
        threading.Thread(target=watch, args=[wait], daemon=True).start()
    over.wait()
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    process.kill()
    _kill_group(os.getpid())


if __name__ == "__main__":
    _keep(sys.argv[1:])
