"""Check sections in the real XFoil, several at a time, each under a time limit."""

import math
import os
import secrets
import select
import shutil
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airfoilgen.aero import LIFT_SLOPE
from airfoilgen.base.errors import InputError
from airfoilgen.files.writers import render
from airfoilgen.geometry.naca import from_designation
from airfoilgen.geometry.outline import place
from airfoilgen.geometry.stations import selig_points

TIME_LIMIT = 8.0
_MOST_POINTS = 365
# For finding a lift by alpha: the most runs, and how far off is hopeless or met.
_LIFT_STEPS, _LIFT_REACH, _LIFT_TOLERANCE = 6, 0.15, 0.002
_DISPLAY_START_LIMIT = 20.0
_INSTALL = (
    "on Debian or Ubuntu, run `sudo apt install xfoil xvfb xfonts-base`; "
    "elsewhere, get it from https://web.mit.edu/drela/Public/web/xfoil/ and put `xfoil` on PATH"
)
# The shell stops the server when its own input closes, which happens even if this process is killed outright.
_DISPLAY_KEEPER = (
    'Xvfb -displayfd 1 -auth "$XAUTHORITY" -nolisten tcp -noreset -screen 0 640x480x24 & '
    "exec >&-; read _; kill $!; wait"
)


@dataclass(frozen=True, eq=False)
class Case:
    """A section at one operating point."""

    points: NDArray[np.floating]
    """(n, 2), a Selig loop of any size and place."""
    re: float
    """On the section's chord."""
    alpha: float = 0.0
    """Degrees from the x axis of the points. With `cl`, a guess that XFoil starts from."""
    cl: float | None = None
    n_crit: float = 9.0
    xtr_upper: float = 1.0
    xtr_lower: float = 1.0

    def __post_init__(self) -> None:
        # On a value that it cannot use, XFoil asks again, and takes the rest of the script for the answer.
        if not all(map(math.isfinite, (self.re, self.alpha, self.cl or 0, self.n_crit))) or self.re <= 0:
            raise InputError("XFoil needs a positive Reynolds number, and a finite alpha, cl and n_crit")
        if self.n_crit < 0 or not (0 <= self.xtr_upper <= 1 and 0 <= self.xtr_lower <= 1):
            raise InputError("XFoil needs an n_crit of at least 0, and transition points from 0 to 1")
        if len(self.points) < 3 or not np.isfinite(self.points).all():
            raise InputError("XFoil needs an outline of at least 3 finite points")


class Result(NamedTuple):
    alpha: float
    cl: float
    cd: float
    cm: float
    cp_min: float


def require_xfoil() -> None:
    """Raise InputError, saying what to install, unless XFoil is there to run."""
    _program()
    if sys.platform == "linux" and not shutil.which("Xvfb"):
        # Debian's build dies without a display, and other builds need none. Only a trial tells them apart.
        _prove(display=None)


def run_xfoil(
    cases: Sequence[Case], time_limit: float = TIME_LIMIT, workers: int | None = None, by_alpha: bool = True
) -> list[Result | None]:
    """Viscous results in the order of the cases, with None for one that does not converge.

    A case is approached from up to three sides, each in a fresh process that may take `time_limit` seconds. A lift
    that none of them reaches is then sought by alpha, unless `by_alpha` is off.
    """
    if not cases:
        return []
    _program()
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    with _display() as display:
        pool = ThreadPoolExecutor(workers or cores)
        try:
            results = list(pool.map(lambda case: _solve(case, display, time_limit, by_alpha), cases))
        finally:
            pool.shutdown(cancel_futures=True)
        if not any(results):
            _prove(display)
    return results


def is_installed() -> bool:
    return shutil.which("xfoil") is not None


def _program() -> str:
    program = shutil.which("xfoil")
    if program is None:
        raise InputError(f"XFoil is not installed: {_INSTALL}")
    return str(Path(program).absolute())


def _prove(display: dict[str, str] | None) -> None:
    """Tell a broken installation from sections that do not converge, with a section that always does."""
    case = Case(from_designation("0012"), re=1e6)
    if _attempt(render("selig", "section", case.points), _script(case, []), display, TIME_LIMIT) is None:
        raise InputError(f"XFoil is installed but fails on NACA 0012; it may lack a display or fonts: {_INSTALL}")


@contextmanager
def _display() -> Iterator[dict[str, str] | None]:
    """The environment of a private virtual display for XFoil's plots; None where XFoil is to run without them."""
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
                raise InputError(f"Xvfb, the virtual display that XFoil draws on, did not start: {_INSTALL}")
            yield {**environment, "DISPLAY": f":{int(number)}"}


def _authority_record() -> bytes:
    """An X authority file with a fresh cookie for any address and display, so that other users cannot connect."""
    fields = (b"", b"", b"MIT-MAGIC-COOKIE-1", secrets.token_bytes(16))
    return b"\xff\xff" + b"".join(struct.pack(">H", len(field)) + field for field in fields)


def _solve(case: Case, display: dict[str, str] | None, time_limit: float, by_alpha: bool) -> Result | None:
    section = render("selig", "section", _loadable(case.points))
    alpha = case.alpha
    direct = [] if case.cl is None else [alpha]
    for approach in (direct, np.linspace(0, alpha - 0.5, 5).tolist(), [alpha + 1.5, alpha + 0.5]):
        if result := _attempt(section, _script(case, approach), display, time_limit):
            return result
    return _lift_by_alpha(section, case, case.cl, display, time_limit) if by_alpha and case.cl is not None else None


def _lift_by_alpha(
    section: str, case: Case, lift: float, display: dict[str, str] | None, time_limit: float
) -> Result | None:
    """XFoil's own search for a lift cycles where the lift curve is steep, though each alpha there converges."""
    alpha, below, above = case.alpha, None, None
    for _ in range(_LIFT_STEPS):
        result = _attempt(section, _script(replace(case, alpha=alpha, cl=None), []), display, time_limit)
        if result is None or abs(result.cl - lift) > _LIFT_REACH:
            return None
        if abs(result.cl - lift) <= _LIFT_TOLERANCE:
            return result
        below, above = (result, above) if result.cl < lift else (below, result)
        slope = (above.cl - below.cl) / ((above.alpha - below.alpha) or math.inf) if below and above else 0
        alpha += (lift - result.cl) / (slope or LIFT_SLOPE)
    return None


def _loadable(points: NDArray[np.floating]) -> NDArray[np.floating]:
    """XFoil takes the chord as 1 and moments about (0.25, 0) whatever the points are, and holds only so many."""
    placed = place([points])
    heading = np.exp(-1j * np.radians(placed.incidence[0]))
    loop = points @ np.array([1, 1j])
    if len(points) > _MOST_POINTS:
        unit = (selig_points(placed.ordinates[0]) @ np.array([1, 1j]) - 0.25) * heading + 0.25
    else:
        unit = (loop - (loop[0] + loop[-1]) / 2) / max(placed.chord[0], 1e-300) + 0.75 * heading + 0.25
        # An ordinary file goes in as it is, so that the figures are those of loading it by hand.
        if np.abs(unit - loop).max() < 5e-3:
            return points
    return np.stack([unit.real, unit.imag], axis=-1)


def _script(case: Case, approach: list[float]) -> list[str]:
    """Only the last point is recorded, and XFoil records it only if it converges."""
    return [
        *("LOAD section.dat", "PANE", "OPER", f"VISC {case.re:.9g}"),
        *("VPAR", f"N {case.n_crit:.9g}", f"XTR {case.xtr_upper:.9g} {case.xtr_lower:.9g}", "", "ITER 100"),
        *(f"ALFA {alpha:.2f}" for alpha in approach),
        *("PACC", "polar.txt", ""),
        f"ALFA {case.alpha:.9g}" if case.cl is None else f"CL {case.cl:.9g}",
        *("CPWR pressure.txt", "", "QUIT", ""),
    ]


def _attempt(section: str, script: list[str], display: dict[str, str] | None, time_limit: float) -> Result | None:
    if display is None:
        script = ["PLOP", "G F", "", *script]
    with TemporaryDirectory(prefix="airfoilgen-") as name:
        folder = Path(name)
        (folder / "section.dat").write_text(section, encoding="ascii")
        with subprocess.Popen(
            [_program()],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=folder,
            env=display,
        ) as process:
            try:
                _limit_resources(process.pid, time_limit)
                process.communicate("\n".join(script).encode("ascii"), timeout=time_limit)
            except subprocess.TimeoutExpired:
                return None
            finally:
                process.kill()
        return _read_result(folder)


def _limit_resources(pid: int, time_limit: float) -> None:
    """Have the kernel end a looping XFoil even if this process is no longer there to, and without a core file."""
    if sys.platform == "linux":
        import resource

        seconds = math.ceil(time_limit) + 1
        with suppress(OSError):
            resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(pid, resource.RLIMIT_CPU, (seconds, seconds))


def _read_result(folder: Path) -> Result | None:
    """XFoil exits with 0 on most failures, so only what it wrote counts."""
    try:
        last = (folder / "polar.txt").read_text(errors="replace").strip().splitlines()[-1]
        alpha, cl, cd, _, cm = map(float, last.split()[:5])
        rows = (folder / "pressure.txt").read_text(errors="replace").strip().splitlines()
        # Builds differ in how many lines head the table, and in whether it has a y column.
        cp_min = min(float(row.split()[-1]) for row in rows[3:])
    except (OSError, ValueError, IndexError):
        return None
    result = Result(alpha, cl, cd, cm, cp_min)
    return result if all(map(math.isfinite, result)) and cd > 0 else None
