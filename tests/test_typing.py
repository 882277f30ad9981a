"""Numbers, options and TOML as people type them."""

import shutil
import subprocess
import sys
import time
import tomllib

import numpy as np
import polars as pl
import pytest

import airfoilgen
from airfoilgen.base.validation import read_toml

from support import ROOT, SAMPLES


@pytest.mark.parametrize(("typed", "re"), [("500k", 5e5), ("1,000,000", 1e6), ("1.5M", 1.5e6), ("2 000 000", 2e6)])
def test_generate_takes_multiples_and_percent(cli, tmp_path, typed, re):
    assert cli("generate", "--re", typed, "--thickness", "12%", "-n", 1, "--out", tmp_path)[0] == 0
    row = pl.read_csv(tmp_path / "designs.csv").row(0, named=True)
    assert row["re"] == re and row["thickness"] == pytest.approx(0.12, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "words"),
    [("--re 2e5 --re 1e6", "--re is given 2 times"), ("--cl 0.2 --cl 1", "--cl is given"), ("--re 1,5M", "500k")],
)
def test_generate_drops_and_guesses_nothing(cli, tmp_path, options, words):
    status, _, error = cli("generate", *options.split(), "--out", tmp_path)
    assert status == 2 and words in error


@pytest.mark.parametrize(
    ("line", "mended"),
    [
        ("re = 1,000,000", "re = 1_000_000"),
        ("re = 1.5M  # cruise", "re = 1_500_000"),
        ("cl = 0,5", "cl = 0.5"),
        ("cm = -.05", "cm = -0.05"),
        ("cl: 0.5", "cl = 0.5"),
        ("cl = 0.5;", "cl = 0.5"),
        ("alpha = 4 deg", "alpha = 4"),
        ("cl = 0.5:0.75", "cl = { min = 0.5, max = 0.75 }"),
        ("cd = :0.007", "cd = { max = 0.007 }"),
        ("thickness >= 12%", "thickness = { min = 0.12 }"),
        ("thickness = { min: 10%, max: 12% }", "thickness = { min = 0.1, max = 0.12 }"),
        ("symmetric = True", "symmetric = true"),
        ("objective = glide", 'objective = "glide"'),
        ("name = \u201cWing 2\u201d", 'name = "Wing 2"'),
        ('library = "C:\\Users\\me"', "library = 'C:\\Users\\me'"),
        ("[point]", "[[point]]"),
    ],
)
def test_a_slip_is_quoted_and_mended(tmp_path, line, mended):
    (tmp_path / "brief.toml").write_text(f"[point]\r\n\r\n{line}\r\nweight = 1\r\n", encoding="utf-8", newline="")
    with pytest.raises(airfoilgen.InputError) as refusal:
        read_toml(tmp_path / "brief.toml")
    assert f"line 3: `{line}`" in str(refusal.value) and str(refusal.value).endswith(f"`{mended}`")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("re_500k", ["line 5: `Re = 500k`", "write `Re = 500_000`"]),
        ("percent", ["line 2: `thickness = 12%`", "write `thickness = 0.12`"]),
    ],
)
def test_a_brief_with_a_typed_number(cli, tmp_path, name, words):
    status, _, error = cli("design", ROOT / "tests" / "faults" / f"{name}.toml", "--out", tmp_path)
    assert status == 2 and all(word in error for word in words)


def test_a_number_in_quotes_is_mended_too(model):
    with pytest.raises(airfoilgen.InputError, match="write 500_000, with no quotes"):
        model.design({"point": [{"cl": 0.5, "re": "500k"}]})


OVERSIZED = {
    "lists": "a = " + "[" * 5000 + "]" * 5000,
    "tables": "a = " + "{ b.b.b.b = " * 150 + "1" + "}" * 150,
    "dotted key": "a." * 400_000 + "a = 1",
    "quoted key": "[" + '"a" . ' * 100_000 + "a]",
    "digits": "a = " + "9" * 5000,
    "hexadecimal": "a = 0x" + "f" * 5000,
}


@pytest.mark.parametrize("kind", OVERSIZED)
def test_oversized_toml_is_refused_at_once(tmp_path, kind):
    (tmp_path / "brief.toml").write_text(OVERSIZED[kind])
    start = time.process_time()
    with pytest.raises(airfoilgen.InputError, match="limit of"):
        read_toml(tmp_path / "brief.toml")
    assert time.process_time() - start < 2


def test_any_damage_to_a_brief_is_read_as_toml_or_refused_with_its_line(tmp_path):
    text, rng, refused = (ROOT / "examples" / "hydrofoil.toml").read_text(), np.random.default_rng(0), 0
    for _ in range(300):
        at = rng.integers(len(text))
        damaged = text[:at] + rng.choice(list("[]{}\"'=,.%k\\\n:")) + text[at + rng.integers(3) :]
        (tmp_path / "brief.toml").write_text(damaged)
        try:
            assert read_toml(tmp_path / "brief.toml") == tomllib.loads(damaged)
        except airfoilgen.InputError as error:
            assert ", line " in str(error)
            refused += 1
    assert refused > 50


def test_a_name_outside_the_code_page_is_printed(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    source = shutil.copy(SAMPLES / "selig.dat", tmp_path / "ЦАГИ 翼.dat")
    done = subprocess.run([sys.executable, "-m", "airfoilgen", "analyze", source, "--csv"], capture_output=True)
    assert done.returncode == 0 and "ЦАГИ 翼.dat" in done.stdout.decode()
