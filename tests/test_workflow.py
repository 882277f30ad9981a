import json
import re
import shutil
import sys
from functools import partial

import mlflow
import numpy as np
import pandas as pd
import pytest

import airfoilgen
from airfoilgen.evaluation.scores import reconstruction
from airfoilgen.evaluation.weakness import weakest_classes
from airfoilgen.geometry.naca import naca4
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.workspace import Workspace

from services import wait_for
from support import (
    BARELY_TRAINED,
    SAMPLES,
    SMOKE,
    UNCHANGED_PACKAGED,
    listed,
    on_target,
    python,
    read_dat,
    shard_times,
    smoke_dataset,
)


def logged(pattern):
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        return any(re.search(pattern, log.message) for log in client.read_logs(sort="TIMESTAMP_DESC"))


def test_run_ends_in_airfoils_and_a_picture(finished_run):
    out = finished_run / "airfoils" / "airfoilgen-1"
    wanted = {"cl": (0.5, 0.75), "cd": (0.0054, 0.0068)}
    assert [on_target(read_dat(path), wanted) for path in out.glob("*.dat")] == [True] * 12
    assert (out / "designs.png").read_bytes().startswith(b"\x89PNG")
    assert not list((finished_run / "checkpoints").iterdir())


def test_mlflow_has_settings_curves_scores_plots_and_lineage(finished_run):
    registry = Registry(Workspace.at(finished_run))
    run = registry.client.get_run(registry.resolve("models:/airfoilgen@champion").run_id)
    assert run.info.status == "FINISHED" and run.data.params["train.denoiser.steps"] == "60"
    curve = registry.client.get_metric_history(run.info.run_id, "autoencoder/loss")
    assert sorted(point.step for point in curve) == list(range(1, 41))
    assert run.data.metrics["valid"] > 0.9 and run.data.metrics["hausdorff"] < 5e-3
    assert [entry.dataset.digest for entry in run.inputs.dataset_inputs] == [smoke_dataset(finished_run).digest]
    assert {entry.path for entry in registry.client.list_artifacts(run.info.run_id, "plots")} == {
        "plots/classes.png",
        "plots/samples.png",
    }


def test_the_flow_leaves_task_runs_and_an_artifact(finished_run):
    from prefect.client.orchestration import get_client

    with get_client(sync_client=True) as client:
        texts = [artifact.data for artifact in client.read_artifacts()]
        assert any(smoke_dataset(finished_run).digest in text and "Shapes in each class" in text for text in texts)
        assert wait_for(
            lambda: (
                {"sample 0", "extract 1", "augment 10000", "label 0", "train denoiser"}
                <= {run.name for run in client.read_task_runs()}
            ),
            30,
        )


def test_pyfunc_loads_in_a_new_process_from_its_own_code(finished_run, tmp_path):
    code = """
import mlflow, pandas, sys
model = mlflow.pyfunc.load_model("models:/airfoilgen@champion")
frame = pandas.DataFrame({"cl": [0.5, "0.2:0.4", 3.9], "thickness": [0.12, None, None]})
frame = frame.assign(re=[1000000, 2000000, 2000000], alpha=[1, 0, 0])
print(model.predict(frame, params={"n": 2}).to_json(orient="records"))
print(sys.modules["airfoilgen"].__file__, "prefect" in sys.modules)
"""
    rows, origin = python(code, tmp_path, MLFLOW_TRACKING_URI=f"sqlite:///{finished_run}/mlflow.db").splitlines()[-2:]
    rows = json.loads(rows)
    assert (
        [row["request"] for row in rows] == [0, 0, 1, 1, 2]
        and rows[4]["x"] is None
        and "0 of 2" in rows[4]["shortfall"]
    )
    assert on_target(np.c_[rows[0]["x"], rows[0]["y"]], {"cl": 0.5, "thickness": 0.12}, 1, 1e6)
    assert on_target(np.c_[rows[3]["x"], rows[3]["y"]], {"cl": (0.2, 0.4)})
    assert origin.endswith("/code/airfoilgen/__init__.py False")


def test_pyfunc_takes_the_usual_spellings_of_its_columns(finished_run, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])  # MLflow puts the model's own copy of the code on it.
    model = mlflow.pyfunc.load_model(str(next(finished_run.rglob("MLmodel")).parent))
    request = {"cl": [0.5], "cm": [-0.05], "re": [3e5], "alpha": [2]}
    plain = model.predict(pd.DataFrame(request), params={"raw": True})
    for names in (["CL", "CM", "Re", "Alpha"], ["Cl", "Cm", "RE", "alpha"]):
        assert model.predict(pd.DataFrame(request).set_axis(names, axis=1), params={"raw": True}).equals(plain)
    for frame, cause in (({**request, "CL": [0.6]}, "given twice"), ({"lift": [0.5]}, "some of the columns")):
        with pytest.raises(airfoilgen.InputError, match=cause):
            model.predict(pd.DataFrame(frame))


def test_a_moved_workspace_loads_its_champion(workspace, tmp_path):
    before = airfoilgen.load("models:/airfoilgen/1", workspace=workspace).generate(n=2, raw=True)
    moved = workspace.rename(tmp_path / "moved")
    after = airfoilgen.load("models:/airfoilgen@champion", workspace=moved).generate(n=2, raw=True)
    assert before.table.equals(after.table)
    with pytest.raises(airfoilgen.InputError, match="models list"):
        airfoilgen.load("models:/airfoilgen/7", workspace=moved)


def test_runs_score_the_validation_split_and_evaluate_the_test_split(cli, finished_run):
    status, out, _ = cli(
        "evaluate", *SMOKE, "--workspace", finished_run, "--model", "models:/airfoilgen@champion", "--json"
    )
    model = airfoilgen.load("models:/airfoilgen/1", workspace=finished_run)
    scores, data = (
        {"test": json.loads(out), "validation": model.card["scores"]},
        smoke_dataset(finished_run).training_data(),
    )
    assert status == 0 and scores["test"]["class_accuracy"] == scores["validation"]["class_accuracy"]
    for split, found in scores.items():
        expected = reconstruction(model.generator, data.held_out(split).ordinates)
        assert expected.items() < found.items() and found["split"] == split
        assert found["real"]["hausdorff"] > found["hausdorff"]


def test_promotion_rollback_and_export(cli, workspace, tmp_path):
    place, times = ("--workspace", workspace), shard_times(workspace)
    status, out, _ = cli("train", *SMOKE, *place, *BARELY_TRAINED)
    assert status == 0 and "stays the challenger" in out and shard_times(workspace) == times
    assert listed(cli, workspace) == {1: "champion", 2: "challenger"}
    registry = Registry(Workspace.at(workspace))
    metrics = registry.client.get_run(registry.resolve("models:/airfoilgen@challenger").run_id).data.metrics
    assert metrics["comparison.challenger.class_accuracy_mean"] < metrics["comparison.champion.class_accuracy_mean"]

    assert cli("models", "promote", 2, *place)[0] == 0 and listed(cli, workspace) == {1: "", 2: "champion"}
    assert cli("models", "promote", 9, *place)[0] == 2
    assert "is the champion" in cli("train", *SMOKE, *place, *UNCHANGED_PACKAGED)[1]
    assert "stays the challenger" in cli("train", *SMOKE, *place, *BARELY_TRAINED)[1]
    assert listed(cli, workspace) == {1: "", 2: "", 3: "champion", 4: "challenger"}

    assert cli("models", "export", 1, *place, "--out", tmp_path / "model")[0] == 0
    assert airfoilgen.load(tmp_path / "model").card["settings"]["train"]["denoiser"]["steps"] == 60
    assert cli("models", "export", *place, "--out", tmp_path / "model")[0] == 2


def test_the_refresh_works_only_when_something_is_new(cli, workspace, tmp_path):
    (library := tmp_path / "mine").mkdir()
    for name in ("selig.dat", "lednicer.dat", "rotated_mm.dat", "nan.dat"):
        shutil.copy(SAMPLES / name, library)
    options = ("refresh", *SMOKE, "--workspace", workspace, "--set", f"dataset.library={library}")
    weak = weakest_classes(
        airfoilgen.load("models:/airfoilgen/1", workspace=workspace).card["scores"]["class_accuracy"]
    )

    status, out, _ = cli(*options)
    card = airfoilgen.load("models:/airfoilgen/2", workspace=workspace).card
    assert status == 0 and "nan.dat" in out and card["settings"]["dataset"]["focus"] == weak and card["parent"]
    assert str(tmp_path) not in json.dumps(card)
    assert "Nothing new" in cli(*options)[1] and len(listed(cli, workspace)) == 2
    # With no options it keeps the preset and the library that it had.
    bare = ("refresh", "--workspace", workspace)
    assert "Nothing new" in cli(*bare)[1]
    for line in (
        "nan.dat is not used",
        "Registered airfoilgen version 2",
        "version 2 is .*promoted: .*champion, version 1",
        "Nothing new",
    ):
        assert wait_for(partial(logged, line), 30)

    times = shard_times(workspace)
    np.savetxt(library / "new.dat", naca4(0.03, 0.5, 0.1)[0])
    assert "version 3" in cli(*bare)[1]
    assert airfoilgen.load("models:/airfoilgen/3", workspace=workspace).card["settings"]["dataset"]["library"] == "mine"
    assert times.items() < shard_times(workspace).items()

    library.rename(tmp_path / "moved")
    status, _, error = cli(*bare)
    assert status == 2 and f"library {library}" in error


def test_fine_tuning_moves_samples_toward_the_library(cli, model, workspace, tmp_path):
    (library := tmp_path / "thick").mkdir()
    for number, points in enumerate(naca4([0.01] * 12, [0.4] * 12, np.linspace(0.32, 0.39, 12))):
        np.savetxt(library / f"{number}.dat", points)
    settings = "train.denoiser.steps=400", "train.tuning.steps=160", f"dataset.library={library}"
    options = "--workspace", workspace, "--from", "packaged", *(f"--set={setting}" for setting in settings)
    assert cli("train", *SMOKE, *options)[0] == 0
    tuned = airfoilgen.load("models:/airfoilgen/2", workspace=workspace)
    before, after = ((m.generate(n=400, raw=True).table["thickness"] > 0.28).mean() for m in (model, tuned))
    assert after > before + 0.15
