"""XFoil's processes: each in a folder of its own and under a time limit, several at a time on one private display."""

import math
import os
import secrets
import select
import shutil
import struct
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from airfoilgen.base.errors import InputError
from airfoilgen.base.hardware import core_count

# The environment of a virtual display for XFoil's plots, or None where it runs without them.
type Display = dict[str, str] | None

INSTALL = (
    "on Debian or Ubuntu, run `sudo apt install xfoil xvfb xfonts-base`; "
    "elsewhere, get it from https://web.mit.edu/drela/Public/web/xfoil/ and put `xfoil` on PATH"
)
_DISPLAY_START_LIMIT = 20.0
# On Linux a time limit counts processor time, so that a busy machine gives the same results. The clock gets this
# many times as long.
_CLOCK_ALLOWANCE = 10 if sys.platform == "linux" else 1
# The shell stops the server when its own input closes, which happens even if this process is killed outright.
_DISPLAY_KEEPER = (
    'Xvfb -displayfd 1 -auth "$XAUTHORITY" -nolisten tcp -noreset -screen 0 640x480x24 & '
    "exec >&-; read _; kill $!; wait"
)


def is_installed() -> bool:
    return shutil.which("xfoil") is not None


def require_xfoil() -> None:
    """Raise InputError, saying what to install, unless XFoil is there to run."""
    _program()
    if sys.platform == "linux" and not shutil.which("Xvfb"):
        # Debian's build dies without a display, and other builds need none. Only a trial tells them apart.
        prove(display=None)


def _program() -> str:
    program = shutil.which("xfoil")
    if program is None:
        raise InputError(f"XFoil is not installed: {INSTALL}")
    return str(Path(program).absolute())


def prove(display: Display) -> None:
    """Tell a broken installation from sections that do not converge, with a section that always does."""
    script = ["NACA 0012", "OPER", "VISC 1e6", "ALFA 0", "CPWR pressure.txt"]
    if "pressure.txt" not in run_script("", script, display, time_limit=8):
        raise InputError(f"XFoil is installed but fails on NACA 0012; it may lack a display or fonts: {INSTALL}")


def run_each[Job, Outcome](
    work: Callable[[Job, Display], Outcome], jobs: Sequence[Job], workers: int | None = None
) -> list[Outcome]:
    """The outcome of each job, in order. One that is false stands for no result."""
    if not jobs:
        return []
    _program()
    with private_display() as display:
        pool = ThreadPoolExecutor(workers or core_count())
        try:
            outcomes = list(pool.map(lambda job: work(job, display), jobs))
        finally:
            pool.shutdown(cancel_futures=True)
        if not any(outcomes):
            prove(display)
    return outcomes


@contextmanager
def private_display() -> Iterator[Display]:
    if sys.platform != "linux" or not shutil.which("Xvfb"):
        yield None
        return
    with TemporaryDirectory(prefix="airfoilgen-") as folder:
        authority = Path(folder, "authority")
        authority.write_bytes(_authority_record())
        environment = {**os.environ, "XAUTHORITY": str(authority)}
        # Leaving this block closes the keeper's input and waits for it.
        with subprocess.Popen(
            ["/bin/sh", "-c", _DISPLAY_KEEPER],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment,
            start_new_session=True,
        ) as keeper:
            assert keeper.stdout is not None
            ready, _, _ = select.select([keeper.stdout], [], [], _DISPLAY_START_LIMIT)
            number = ready[0].readline().strip() if ready else b""
            if not number.isdigit():
                raise InputError(f"Xvfb, the virtual display that XFoil draws on, did not start: {INSTALL}")
            yield {**environment, "DISPLAY": f":{int(number)}"}


def _authority_record() -> bytes:
    """An X authority file with a fresh cookie for any address and display, so that other users cannot connect."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16))
    return b"\xff\xff" + b"".join(struct.pack(">H", len(field)) + field for field in fields)


def run_script(
    section: str, script: Sequence[str], display: Display, time_limit: float, patience: int = 3
) -> dict[str, str]:
    """Run commands that end in the OPER menu, beside `section` as section.dat. Returns the .txt files they wrote.

    XFoil exits with 0 on most failures and can hang, so only what it wrote counts. It is stopped once `patience`
    points in a row have failed.
    """
    no_plots = ["PLOP", "G F", ""] if display is None else []
    with TemporaryDirectory(prefix="airfoilgen-") as name:
        folder = Path(name)
        (folder / "section.dat").write_text(section, encoding="ascii")
        with subprocess.Popen(
            [_program()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=display,
        ) as process:
            assert process.stdin is not None and process.stdout is not None
            clock = threading.Timer(_CLOCK_ALLOWANCE * time_limit, process.kill)
            try:
                clock.start()
                _limit_resources(process.pid, time_limit)
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write("\n".join([*no_plots, *script, "", "QUIT", ""]).encode("ascii"))
                _follow(process.stdout, patience)
            finally:
                clock.cancel()
                process.kill()
        return {path.name: path.read_text(errors="replace") for path in folder.glob("*.txt")}


def _follow(output: Iterable[bytes], patience: int) -> None:
    """Read XFoil's output until it ends or is past hope. After an infinite drag, it loops for ever."""
    failures = 0
    for line in output:
        if b"VISCAL:  Convergence failed" in line:
            failures += 1
        elif b"Point added to stored polar" in line:
            failures = 0
        if failures >= patience or b"CD = Infinity" in line or b"CD =      NaN" in line:
            return


def _limit_resources(pid: int, time_limit: float) -> None:
    """Have the kernel end a looping XFoil even if this process is no longer there to, and without a core file."""
    if sys.platform == "linux":
        import resource

        seconds = math.ceil(time_limit)
        with suppress(OSError):
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds))
