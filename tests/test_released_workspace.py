"""A workspace that release 0.1.0 made. It must open whole in every later release, so never regenerate it.

It comes from `airfoilgen train --preset smoke` with SETTINGS. Left out are the plots, Prefect's history, and the code
stored with the model, which MLflow ignores once the package is imported.
"""

import json
import shutil

import mlflow
import pandas as pd
import pytest

import airfoilgen

from support import ROOT, SMOKE, shard_times, smoke_dataset

SETTINGS = "dataset.shards=1", "dataset.base_per_shard=64", "dataset.augmented_per_shard=256", "dataset.real_stride=0"
# What the release's own pyfunc model answered.
REQUEST = {"cl": "0.5:0.75", "cd": "0.0054:0.0068"}
LIFTS, THICKNESSES = [0.460359, 0.504091], [0.151769, 0.157172]


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(ROOT / "tests/formats/workspace-1.tar.xz", tmp_path, filter="data")
    return tmp_path / "workspace"


def test_its_registry_and_pyfunc_model_give_what_they_did(released, cli, monkeypatch):
    (version,) = json.loads(cli("models", "list", "--json", "--workspace", released)[1])
    assert (version["version"], version["aliases"]) == (1, "champion")
    pulled = airfoilgen.load("models:/airfoilgen@champion", workspace=released, device="cpu")
    assert pulled.generate(**REQUEST, n=2, raw=True).table["cl"].to_list() == pytest.approx(LIFTS, abs=1e-4)

    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{released}/mlflow.db")
    model = mlflow.pyfunc.load_model("models:/airfoilgen@champion")
    designs = model.predict(pd.DataFrame([REQUEST]), params={"n": 2, "raw": True})
    assert list(designs.columns) == model.metadata.get_output_schema().input_names()
    assert list(designs["cl"]) == pytest.approx(LIFTS, abs=1e-4)
    assert list(designs["thickness"]) == pytest.approx(THICKNESSES, abs=1e-5)
    assert list(model.predict(pd.DataFrame([REQUEST]))["met"]) == [True]


def test_its_shards_and_champion_are_trained_on_without_a_rebuild(released, prefect_api, cli):
    assert smoke_dataset(released, *SETTINGS).is_built()
    before, options = shard_times(released), [f"--set={setting}" for setting in SETTINGS]
    status, out, _ = cli("train", *SMOKE, *options, "--workspace", released, "--from", "models:/airfoilgen@champion")
    assert status == 0 and "version 2" in out and shard_times(released) == before
