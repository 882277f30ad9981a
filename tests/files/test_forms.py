"""Write a shape in a seeded random combination of forms, read it, and compare."""

import numpy as np
import pytest

from airfoilgen.files.reader import read_section
from airfoilgen.geometry.naca import naca4, naca5

NAMES = [[], ["Wing root"], ["2412 modified"], ["4412 12"], ["0012"], ["Flügel 3", "rib 2 of 14", "# x y"], ["=1+1"]]
NOTES = [[], ["", "checked 03/04/2019"], ["thickness 12.0%", "camber 2.0 at 40"], ["# end"], ["20 nov 2005"]]


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_loop(rng):
    """Complex points in Selig order, at some size, place and incidence."""
    thickness, closed, count = rng.uniform(0.05, 0.25), rng.random() < 0.5, rng.integers(16, 120)
    if rng.random() < 0.5:
        points = naca4(rng.uniform(-0.04, 0.08), rng.uniform(0.25, 0.6), thickness, closed, count)[0]
    else:
        points = naca5(rng.uniform(0, 0.45), rng.integers(9), thickness, closed, count)[0]
    loop = points @ [1, 1j]
    if rng.random() < 0.2:
        loop = np.delete(loop, count - 1)
    if rng.random() < 0.4:
        loop = loop * np.exp(1j * np.radians(rng.uniform(-25, 25))) + complex(*rng.uniform(-2, 2, 2))
    return loop * pick(rng, [1, 1, 100, 240, 0.15, 1800])


def random_blocks(rng, loop):
    """The loop's points as a file might order them, and the lines that go between the name and the points."""
    nose = len(loop) // 2
    if rng.random() < 0.5:
        loop = loop[::-1]
    first, second = loop[nose::-1], loop[nose + rng.integers(2) :]
    layout = pick(rng, ["loop", "closed", "base point", "from nose", "halves", "from tail", "lednicer", "vsp", "mses"])
    if layout == "closed":
        return [], [np.append(loop, loop[0])]
    if layout == "base point":
        middle = (loop[0] + loop[-1]) / 2
        return [], [np.concatenate([[middle], loop, [middle]])]
    if layout == "from nose":
        return [], [np.concatenate([first, second[::-1]])]
    if layout == "halves":
        return [], [first[::-1], second]
    if layout == "from tail":
        return [], [first[::-1], second[::-1]]
    if layout == "lednicer":
        counts = pick(rng, [[], [f"{len(first)}. {len(second)}."], [f"{len(first) + 2} {len(second)}"]])
        return counts, [first, second]
    if layout == "vsp":
        flags = ["0\tSym Flag (0 - No, 1 - Yes)", f"{len(first)}\tNum Pnts Upper", f"{len(second)}\tNum Pnts Lower"]
        return flags, [first, second]
    return ["-2.0 3.0 -2.5 3.5"] if layout == "mses" else [], [loop]


def random_text(rng, loop):
    preamble, blocks = random_blocks(rng, loop)
    number = pick(rng, ["{:.10f}", "{:.12e}", "{:+.11E}"])
    separator, mark = pick(rng, [(" ", "."), ("\t", "."), (",", "."), (", ", "."), (";", ","), ("\t", ","), (" ", ",")])
    extra = pick(rng, [[], [], ["0"]])
    between = pick(rng, [[], [""], ["", "other surface"]])
    name = pick(rng, NAMES)
    lines = name + ([] if name == ["4412 12"] and preamble[:1] != ["-2.0 3.0 -2.5 3.5"] else preamble)
    for block in blocks:
        for point in block:
            x, y = (number.format(value).replace(".", mark) for value in (point.real, point.imag))
            row = separator.join([x, f"({y})" if rng.random() < 0.005 else y, *extra])
            lines += [row] * (1 + (rng.random() < 0.02))
            if rng.random() < 0.005:
                lines.append("# measured 3 times")
        lines += between if block is not blocks[-1] else []
    return pick(rng, ["\n", "\r\n"]).join(lines + pick(rng, NOTES))


@pytest.mark.parametrize("seed", range(8))
def test_any_combination_of_forms_gives_the_points_back(seed, tmp_path):
    path = tmp_path / "section.dat"
    for case in range(60):
        rng = np.random.default_rng([seed, case])
        loop = random_loop(rng)
        path.write_bytes(random_text(rng, loop).encode(pick(rng, ["utf-8", "utf-8-sig", "cp1252", "utf-16"])))
        read = read_section(path).points @ [1, 1j]
        np.testing.assert_allclose(read, loop, rtol=0, atol=1e-8 * np.abs(loop).max(), err_msg=f"case {case}")
