"""Files as each format version stored them. They must open in every later release, so never regenerate them."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import airfoilgen
from airfoilgen.aero.point import OperatingPoint
from airfoilgen.calibration.examples import simulated
from airfoilgen.dataset.rows import as_tensor
from airfoilgen.geometry.csrep import sweep
from airfoilgen.geometry.distance import curve_deviation
from airfoilgen.spec.requests import parse_request
from airfoilgen.storage import shards
from airfoilgen.storage.simulate_stage import SIMULATE
from airfoilgen.storage.stage import Shard

from support import STAGES, naca

STORED = Path(__file__).parent / "formats"


def stored_shard(stage):
    return Shard(STAGES[stage], 0, next(STORED.glob(f"shards-1/{stage}/*.parquet")).stem.partition("-")[2])


def test_shards_of_version_1_open():
    tables = {stage: shards.ShardStore(str(STORED / "shards-1")).read(stored_shard(stage)) for stage in STAGES}
    assert all(rows.columns == STAGES[stage].schema.names and len(rows) == 3 for stage, rows in tables.items())
    assert tables["label"].select("id", "name", "cl").row(1) == (1, "NACA 6.94-4.77-15.38", pytest.approx(0.835691))


def test_a_stored_csrep_still_means_its_shape():
    store = shards.ShardStore(str(STORED / "shards-1"))
    sampled, extracted = (store.read(stored_shard(stage)) for stage in ("sample", "extract"))
    swept = sweep(as_tensor(extracted["csrep"], 2, 14)).ordinates
    torch.testing.assert_close(
        curve_deviation(swept, as_tensor(sampled["ordinates"], 2, 101)).hausdorff,
        as_tensor(extracted["fit_error"]),
        atol=2e-6,
        rtol=0,
    )


@pytest.mark.parametrize(
    ("recipe", "ordinates", "fit_error"),
    [
        ("fast", [0.085282, 0.103452, 0.027041, -0.06499, -0.064216, -0.013355], 0.000292),
        ("paper", [0.080922, 0.102568, 0.032317, -0.059391, -0.030417, -0.009937], 0.042127),
    ],
)
def test_models_of_version_1_compute_what_they_did(recipe, ordinates, fit_error):
    model = airfoilgen.load(STORED / f"model-1-{recipe}", device="cpu")
    generator, spread = model.generator, model.generator.space.spread
    condition = generator.embedding(parse_request("0.5:0.75", "0.0054:0.0068"))
    estimate = generator.denoiser(
        torch.linspace(-1, 1, len(spread))[None] * spread, torch.tensor([0.5]), condition, spread
    )
    assert generator.profiles(estimate)[0, :, [20, 50, 80]].flatten().tolist() == pytest.approx(ordinates, abs=2e-5)
    assert model.fit("naca2412").table["fit_error"][0] == pytest.approx(fit_error, rel=0.02)


def test_a_simulate_shard_of_version_1_opens():
    number, _, key = next(STORED.glob("shards-1/simulate/*.parquet")).stem.partition("-")
    rows = shards.ShardStore(str(STORED / "shards-1")).read(Shard(SIMULATE, int(number), key))
    examples = simulated(rows)
    assert rows.columns == SIMULATE.schema.names and examples.confidence.tolist() == [1, 1, 0]
    found = examples.point.mach[0], examples.point.flap[0], examples.figure("cp_min")[0]
    assert found == pytest.approx((0.135962, -0.389714, -1.734203))


@pytest.mark.parametrize("name", ["evaluator-1", "model-2"])
def test_an_evaluator_of_version_1_computes_what_it_did_alone_and_in_a_model_of_version_2(name):
    evaluator = (
        airfoilgen.load(STORED / name).evaluator if name == "model-2" else airfoilgen.load_evaluator(STORED / name)
    )
    aero = evaluator(naca("2412"), OperatingPoint(5e5, 3.0, mach=0.3, flap=5.0))
    found = torch.cat([aero.cl, aero.cd, aero.cm, aero.cp_min, aero.uncertainty("cd")]).tolist()
    assert found == pytest.approx([0.910796, 0.0095934, -0.103885, -1.64278, 0.00204496], rel=1e-3)
    assert evaluator.card["errors"]["calibrated"]["all"]["points"] == 34


def test_a_newer_shard_is_refused(tmp_path, monkeypatch):
    shard, store = stored_shard("label"), shards.ShardStore(str(tmp_path))
    with monkeypatch.context() as later:
        rows = shards.ShardStore(str(STORED / "shards-1")).read(shard)
        later.setattr(shards, "SHARD_FORMAT", 2)
        store.write(shard, rows)
    with pytest.raises(airfoilgen.InputError, match=r"format version 2.*upgrade"):
        store.is_done(shard)


def test_a_newer_or_damaged_model_is_refused(tmp_path):
    folder = shutil.copytree(STORED / "model-1-fast", tmp_path / "model")
    (folder / "weights.safetensors").write_bytes((folder / "weights.safetensors").read_bytes()[:-1] + b"x")
    with pytest.raises(airfoilgen.InputError, match="damaged"):
        airfoilgen.load(folder)
    (folder / "model.json").write_text(json.dumps({"format_version": 3}))
    with pytest.raises(airfoilgen.InputError, match=r"format version 3.*upgrade"):
        airfoilgen.load(folder)


def test_the_registry_stores_no_pickle(finished_run):
    stored = [path for path in (finished_run / "mlartifacts").rglob("*") if path.is_file()]
    assert any(path.suffix == ".safetensors" for path in stored)
    assert not [
        path
        for path in stored
        if path.suffix in (".pkl", ".pt", ".pth") or path.read_bytes()[:2] in (b"\x80\x04", b"\x80\x05", b"PK")
    ]
