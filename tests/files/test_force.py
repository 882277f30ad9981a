"""`--force` replaces an earlier result, whole or not at all, and nothing else."""

import errno
import shutil
from pathlib import Path

import pytest

import airfoilgen

from support import SAMPLES

EVERY_FORMAT = ["lednicer", "csv", "dxf", "spline", "xyz"]
OWN = dict.fromkeys(
    ["points.csv", "design-2024.dxf", "design-07.dat", "design-02.csv", "report.html", "missed/design-01.dat"], b"mine"
)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


@pytest.fixture(scope="module")
def designs(model):
    return model.generate(cl=0.5, n=3)


@pytest.fixture(scope="module")
def other(model):
    return model.generate(cl=0.7, n=1)


@pytest.fixture(scope="module")
def improved(model, tmp_path_factory):
    start = shutil.copy(SAMPLES / "selig.dat", tmp_path_factory.mktemp("start"))
    point = {"cl": 0.8, "re": 1e6, "flap": 5}
    return model.design(
        {"geometry": {"thickness": {"min": 0.12}}, "flap": {"hinge": 0.75}, "point": [point]}, start=start
    )


@pytest.mark.parametrize("held_a_result", [False, True])
def test_a_users_own_files_stay(cli, designs, tmp_path, held_a_result):
    if held_a_result:
        designs.save(tmp_path)
    put(tmp_path, OWN)
    assert cli("generate", "-n", 1, "--out", tmp_path, "--force")[0] == 0
    after = contents(tmp_path)
    assert OWN.items() <= after.items() and after.keys() - OWN.keys() == {"design-01.dat", "designs.csv"}


@pytest.mark.parametrize("name", ["points.csv", "designs.csv", "design-01.dat"])
def test_a_users_own_file_in_the_way_is_refused(improved, tmp_path, name):
    put(tmp_path, {name: b"x,y\n1,0\n"})
    with pytest.raises(airfoilgen.InputError, match=f"{name} is in the way"):
        improved.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {name: b"x,y\n1,0\n"}


def test_all_of_an_earlier_result_goes(improved, other, tmp_path):
    improved.short_of("too few", improved).save(tmp_path, EVERY_FORMAT, report=True)
    assert {"changes.csv", "report.html", "missed/lednicer/design-01.dat", "flaps/design-01-down-5.0.dat"} <= contents(
        tmp_path
    ).keys()
    other.save(tmp_path, overwrite=True)
    assert contents(tmp_path).keys() == {"design-01.dat", "designs.csv"}


def test_a_result_of_the_first_release_is_replaced(other, tmp_path):
    shutil.copytree(SAMPLES.parents[1] / "formats" / "result-1", tmp_path, dirs_exist_ok=True)
    other.save(tmp_path, overwrite=True)
    assert contents(tmp_path).keys() == {"design-01.dat", "designs.csv"}


def test_an_input_is_never_replaced(cli, designs, tmp_path):
    out = designs.save(tmp_path / "out")
    (tmp_path / "brief.toml").write_text("[[point]]\ncl = 0.5\nre = 1e6\n")
    (tmp_path / "link.dat").symlink_to(out / "design-02.dat")
    before = contents(out)
    for command in (
        ["fit", out],
        ["design", tmp_path / "brief.toml", "--from", out / "design-03.dat"],
        ["design", tmp_path / "brief.toml", "--from", tmp_path / "link.dat"],
    ):
        status, _, error = cli(*command, "--out", out, "--force")
        assert status == 2 and "is an input" in error and contents(out) == before


def test_the_api_spares_its_start(model, designs, tmp_path):
    designs.save(tmp_path)
    result = model.design({"point": [{"cl": 0.5, "re": 1e6}]}, start=tmp_path / "design-01.dat")
    with pytest.raises(airfoilgen.InputError, match="is an input"):
        result.save(tmp_path, overwrite=True)


def test_fit_replaces_only_its_own_fits(cli, tmp_path):
    for name in ("clarky", "e387", "clarky"):
        assert cli("fit", name, "--out", tmp_path, "--force")[0] == 0
    put(tmp_path, {"rg15.dat": b"mine"})
    assert cli("fit", "rg15", "--out", tmp_path, "--force")[0] == 2
    assert contents(tmp_path).keys() == {"clarky.dat", "e387.dat", "rg15.dat", "fits.csv"}
    assert (tmp_path / "rg15.dat").read_bytes() == b"mine"


@pytest.mark.parametrize(("step", "calls"), [("write_bytes", 2), ("replace", 6)])
def test_a_failure_at_any_step_keeps_the_earlier_result(designs, other, tmp_path, monkeypatch, step, calls):
    before, real = contents(designs.save(tmp_path)), getattr(Path, step)
    for failing in range(calls):
        count = iter(range(100))

        def fail_once(*arguments, failing=failing, count=count):
            if next(count) == failing:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        monkeypatch.setattr(Path, step, fail_once)
        with pytest.raises(OSError, match="No space"):
            other.save(tmp_path, overwrite=True)
        assert contents(tmp_path) == before and len(list(tmp_path.iterdir())) == len(before)
