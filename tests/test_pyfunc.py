"""The registered model as MLflow loads it, and as its scoring server answers."""

import json
import sys
import tomllib
from urllib.error import HTTPError
from urllib.request import Request

import mlflow
import pandas as pd
import pytest

import airfoilgen

from services import fetch, free_ports, running, wait_for
from support import ROOT, SAMPLES, python


def strict_json(text):
    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


@pytest.fixture(scope="module")
def folder(finished_run):
    return str(next(finished_run.rglob("MLmodel")).parent)


@pytest.fixture(scope="module")
def invoke(folder, tmp_path_factory):
    """Post a body to `mlflow models serve`, and give the status and the parsed reply."""
    port = free_ports(1)[0]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", folder, "--env-manager", "local"]

    def post(body, kind="application/json"):
        content = body if isinstance(body, str) else json.dumps(body)
        try:
            reply = fetch(Request(f"http://127.0.0.1:{port}/invocations", content.encode(), {"Content-Type": kind}))
        except HTTPError as refusal:
            reply = refusal
        return reply.status, strict_json(reply.read())

    with running([*command, "--host", "127.0.0.1", "--port", port], tmp_path_factory.mktemp("scoring") / "log"):
        wait_for(lambda: fetch(f"http://127.0.0.1:{port}/ping"))
        yield post


@pytest.mark.parametrize("lifts", [[0.5], [0.5, 3.9], [3.9]], ids=["met", "mixed", "not met"])
def test_a_reply_is_strict_json(invoke, lifts):
    status, reply = invoke({"dataframe_records": [{"cl": cl} for cl in lifts]})
    assert status == 200
    for cl, row in zip(lifts, reply["predictions"], strict=True):
        if cl < 3:
            assert row["cl"] == pytest.approx(cl, abs=2e-3) and row["shortfall"] is None and row["met"] is True
        else:
            assert (row["cl"], row["name"], row["x"]) == (None, None, None) and "0 of 1" in row["shortfall"]


def test_every_form_of_request_gives_the_same_design(invoke):
    row = {"cl": 0.5, "thickness": "0.1:0.14", "re": 1_000_000}
    expected = invoke({"dataframe_records": [row]})
    assert expected[1]["predictions"][0]["re"] == 1e6
    for body in (
        {"dataframe_split": {"columns": list(row), "data": [list(row.values())]}},
        {"dataframe_records": [{**row, "thickness": [0.1, 0.14], "cd": None}]},
        {"inputs": row},
        {"inputs": [row]},
        {"inputs": {name: [value] for name, value in row.items()}},
        {"instances": [row]},
    ):
        assert invoke(body) == expected, body
    assert invoke("CL,thickness,Re\n0.5,0.1:0.14,1000000\n", "text/csv") == expected


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"dataframe_records": [{"cl": 0.6, "thikness": 0.18}]}, "unknown column 'thikness'"),
        ({"inputs": {"cl": 0.6, "thikness": 0.18}}, "unknown column 'thikness'"),
        ({"dataframe_records": [{"cl": True}]}, "request 0: cl is True"),
        ({"dataframe_records": [{"cl": 0.5}, {"cl": [False, 1]}]}, "request 1: cl is [False, 1]"),
        ({"inputs": {"cl": True}}, "cl is True"),
        ({"dataframe_records": [{"thickness": 12}]}, "thickness is 12"),
        ({"dataframe_split": {"columns": ["cl", "cl"], "data": [[0.5, 0.6]]}}, "cl is given twice"),
        ({"dataframe_records": [{"cl": 0.5}], "params": {"n": 0}}, "n is 0"),
        ({"dataframe_records": []}, "give 1 to"),
        ({"inputs": {"cl": [0.5, 0.6], "cd": [0.01]}}, "not a table"),
    ],
)
def test_a_refusal_names_its_cause(invoke, body, words):
    status, reply = invoke(body)
    assert status == 400 and words in reply["message"]


def test_a_load_leaves_the_import_path_alone_and_refuses_a_misspelt_column(folder):
    before = [*sys.path]
    model = mlflow.pyfunc.load_model(folder)
    with pytest.raises(airfoilgen.InputError, match="thikness"):
        model.predict(pd.DataFrame({"cl": [0.6], "thikness": [0.18]}))
    assert sys.path == before


def test_the_package_works_after_a_load(folder, tmp_path):
    code = f"""
import mlflow
mlflow.pyfunc.load_model({folder!r})
import airfoilgen, airfoilgen.cli, airfoilgen.flows, airfoilgen.tasks
print(len(airfoilgen.load().generate(cl=0.5, n=2)))
"""
    assert python(code, tmp_path).split()[-1] == "2"


def test_a_brief_is_taken_as_text_or_as_a_table_but_never_as_a_path(invoke):
    text = 'reference = "e387"\n[geometry]\nthickness = { min = "reference" }\n[[point]]\ncl = 0.5\nre = 3e5\n'
    status, reply = invoke({"dataframe_records": [{"brief": text}, {"brief": tomllib.loads(text)}]})
    first, second = reply["predictions"]
    assert status == 200 and first["y"] == second["y"] and first["met"] and first["thickness"] >= 0.0907
    assert first["point_cl"] == pytest.approx([0.5], abs=1e-3) and first["objective"] == pytest.approx(
        first["point_cd"][0]
    )
    for brief in (str(ROOT / "examples/strut.toml"), text.replace("e387", str(SAMPLES / "selig.dat"))):
        assert invoke({"dataframe_records": [{"brief": brief}]})[0] == 400
