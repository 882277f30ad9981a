import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest

from airfoilgen.config.presets import resolve_settings

from support import ROOT, STAGES, python

FOLDERS = ("airfoilgen", "storage", "tasks", "flows", "examples")


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("generate --out o --cl high", "cl is 'high'"),
        ("generate --out o --cl 0,5", "cl is '0,5'"),
        ("generate --out o --cl nan", "cl is nan"),
        ("generate --out o --cd 0.01:0.005", "cd is an empty range"),
        ("generate --out o --cd 0", "cd must be above 0"),
        ("generate --out o --thickness 12", "thickness is 12"),
        ("generate --out o --re 1e3", "re is 1000"),
        ("generate --out o --alpha 20", "alpha is 20"),
        ("generate --out o -n 0", "n is 0"),
        ("generate --out o -n 10001", "10,000"),
        ("generate --out o --seed -1", "seed is -1"),
        ("generate --out o --format step", "unknown format"),
        ("generate --out o --model nowhere", "not a model"),
        ("generate --out o --model models:/airfoilgen@champion", "has no registry"),
        ("generate --out o --lift 1", "--lift"),
        ("generate", "--out"),
        ("design nowhere.toml --out o", "no such file"),
        ("analyze naca0012 --alpha 5:0", "no angles"),
        ("analyze naca0012 --alpha 0:9:0", "alpha is"),
        ("analyze naca0012 --alpha 0:9:1e-9", "over 1,000"),
        ("analyze naca0012 --xtr -1", "xtr is -1"),
        ("run --preset huge", "choose smoke, quick, full"),
        ("run --set dataset.shard=3", "did you mean 'shards'"),
        ("run --set dataset.shards=many", "dataset.shards: should be a valid integer"),
        ("run --set shards", "KEY=VALUE"),
        ("train --set dataset.library=nowhere", "not a folder"),
        ("train --from nowhere", "not a model"),
        ("serve --set schedule=nightly", "not a cron line"),
        ("dataset rerun polish", "no stage 'polish'"),
        ("dataset rerun label --shard 99", "no shard 99"),
        ("models list", "has no registry"),
    ],
)
def test_bad_options_get_one_line_and_leave_nothing(cli, tmp_path, monkeypatch, command, words):
    monkeypatch.chdir(tmp_path)
    status, out, error = cli(*command.split())
    assert (status, out, error.count("\n")) == (2, "", 1) and words in error
    assert not list(tmp_path.iterdir())


def test_settings_layer_in_order(tmp_path):
    (tmp_path / "mine").mkdir()
    config = tmp_path / "run.toml"
    config.write_text(
        'preset = "smoke"\r\n[dataset]\r\nshards = 5\r\nseed = 3\r\nlibrary = "mine"\r\n', encoding="utf-8-sig"
    )
    dataset = resolve_settings(config=config, overrides=["dataset.seed=4"]).dataset
    assert (dataset.base_per_shard, dataset.shards, dataset.seed, dataset.library) == (128, 5, 4, tmp_path / "mine")


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"torch", "numpy"}),
        (["generate", "--out", "o"], {"prefect", "mlflow", "matplotlib", "aerosandbox", "nicegui", "airfoilgen.ui"}),
        (["design", str(ROOT / "examples/hydrofoil.toml"), "--out", "o"], {"prefect", "mlflow", "aerosandbox"}),
    ],
)
def test_commands_import_only_what_they_need(tmp_path, arguments, absent):
    code = f"import sys; from airfoilgen.cli import main; assert main({arguments}) == 0; print(*sys.modules)"
    assert not absent & set(python(code, tmp_path).split())


def test_training_imports_without_prefect_or_mlflow(tmp_path):
    code = "import sys, airfoilgen.training.stages, airfoilgen.storage.dataset; print(*sys.modules)"
    assert not {"prefect", "mlflow"} & set(python(code, tmp_path).split())


def test_the_wheel_holds_everything_and_works_elsewhere(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, source],
        check=True,
        capture_output=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        assert {name for name in wheel.namelist() if "dist-info" not in name} == {
            "airfoilgen/" + name.removeprefix("airfoilgen/") for name in expected
        }
    code = "import airfoilgen; print(airfoilgen.__file__, len(airfoilgen.load().generate(cl=0.5, n=2)))"
    assert python(code, tmp_path / "site").split() == [str(tmp_path / "site/airfoilgen/__init__.py"), "2"]


def test_every_column_is_in_the_manual():
    manual = (ROOT / "docs/dataset.md").read_text()
    columns = [field for stage in STAGES.values() for field in stage.schema]
    fields = {field.name: field.metadata[b"description"].decode() for field in columns}
    assert [name for name, meaning in fields.items() if f"| `{name}` |" not in manual or meaning not in manual] == []


def test_every_dependency_is_constrained():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned = {
        line.partition("==")[0].lower().replace("_", "-") for line in (ROOT / "constraints.txt").read_text().split()
    }
    assert {requirement.partition(">=")[0] for requirement in project["dependencies"]} <= pinned


def test_a_command_that_has_trained_ends_in_silence(tmp_path):
    code = "import torch; torch.optim.AdamW([torch.ones(1)]); from airfoilgen.cli import console; console()"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, text=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
