"""Each feature, small and large, through the API, the command line and MLflow's REST server. page.py has the page."""

import json
import statistics
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.request import Request

import numpy as np
import tomlkit

import airfoilgen
from airfoilgen.files.library import database_paths

from harness import load, main, run, show, timed
from random_briefs import any_brief, random_family
from services import COMMAND, fetch, free_ports, running, wait_for

BRIEFS = [any_brief(seed) for seed in range(41_000, 41_005)]
SWEPT = "geometry.thickness.min"


@contextmanager
def rest_server(options, folder):
    """The model as it is, registered and served. Yields a function that posts one request."""
    untrained = "--preset=smoke", "--set=train.denoiser.steps=0", "--set=train.tuning.steps=0"
    run(*COMMAND, "train", "--from", options.model or "packaged", *untrained, "--workspace", folder / "workspace")
    (port,), registered = free_ports(1), next(folder.rglob("MLmodel")).parent
    serve = [sys.executable, "-m", "mlflow", "models", "serve", "-m", registered, "--env-manager", "local"]

    def post(request, **parameters):
        body = json.dumps({"dataframe_records": [request], "params": parameters}).encode()
        return fetch(Request(f"http://127.0.0.1:{port}/invocations", body, {"Content-Type": "application/json"})).read()

    with running([*serve, "--host", "127.0.0.1", "--port", port], folder / "rest.log"):
        wait_for(lambda: fetch(f"http://127.0.0.1:{port}/ping"))
        yield post


def cases(model, post, folder):
    """Each feature's label, and for each of its inputs the API's call, the command's arguments, and any REST call."""
    out = "--out", folder / "out", "--force"

    def saved(brief, name):
        (path := folder / f"{name}.toml").write_text(tomlkit.dumps(json.loads(json.dumps(brief))))
        return path

    files = [saved(brief, number) for number, brief in enumerate(BRIEFS)]
    for n in (1, 1024):
        wanted = {"cl": 0.45, "thickness": 0.11}
        command = ["generate", "--cl", 0.45, "--thickness", 0.11, "-n", n, *out]
        yield f"generate, {n:,}", [(partial(model.generate, **wanted, n=n), command, partial(post, wanted, n=n))]
    for n, raw in ((1, False), (4, False), (8, True), (1000, True)):
        calls = [
            (
                partial(model.design, path, n, raw=raw),
                ["design", path, "-n", n, *["--raw"] * raw, *out],
                partial(post, {"brief": path.read_text()}, n=n, raw=raw),
            )
            for path in files
        ]
        yield f"design{' --raw' * raw}, {n:,}", calls
    for count in (3, 50):
        values, sweep = np.linspace(0.1, 0.14, count).tolist(), f"{SWEPT}=0.1:0.14:{count}"
        calls = [
            (partial(model.sweep, path, SWEPT, values), ["design", path, "--sweep", sweep, *out]) for path in files
        ]
        yield f"sweep, {count}", calls
    family = saved(random_family(41_000), "family")
    yield "a family", [(partial(model.design, family), ["design", family, *out])]
    for share in ("0.5", "0:1:0.01"):
        command = ["blend", "e374", "sd7003", "--share", share, *out]
        yield f"blend, {share}", [(partial(airfoilgen.blend, "e374", "sd7003", share=share), command)]
    for count in (2, 500):
        sections = [path for path in database_paths() if path.stem != "mh112"][::4][:count]
        command = ["analyze", *sections, "--re", "3e5", "--compare", "--json"]
        yield f"compare, {count}", [(partial(airfoilgen.compare, sections, re=3e5), command)]
        polars = partial(airfoilgen.save_polars, sections, folder / f"polars{count}", ["xfoil"], overwrite=True)
        yield f"polar files, {count}", [(polars, ["analyze", *sections, "--format", "xfoil", *out])]


def features(options):
    """Medians. The API and the server are warm, and a command is a whole process that writes its files too."""
    model, chosen = load(options), ["--model", options.model] if options.model else []
    show("import torch", seconds=timed(partial(run, sys.executable, "-c", "import torch"), 3)[1])
    with tempfile.TemporaryDirectory() as name, rest_server(options, Path(name)) as post:
        for label, inputs in cases(model, post, Path(name)):
            rows = []
            for call, arguments, *rest in inputs:
                command = partial(
                    run, *COMMAND, *arguments, *(chosen if arguments[0] in ("generate", "design") else [])
                )
                rows.append([timed(call, 3)[1], timed(command)[1], *(timed(each, 3)[1] for each in rest)])
            medians = map(statistics.median, zip(*rows, strict=True))
            show(label, **dict(zip(("api_s", "command_s", "rest_s"), medians, strict=False)))


if __name__ == "__main__":
    main(__doc__, features)
