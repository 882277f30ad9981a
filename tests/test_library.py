"""A user's own sections: odd files, files that change under a build, and their share of training."""

import os
import shutil

import pytest
import torch

from airfoilgen.dataset import sample
from airfoilgen.flows import dataset as dataset_flows

from support import SAMPLES, SMOKE, python, smoke_dataset


@pytest.fixture
def library(tmp_path):
    (folder := tmp_path / "mine").mkdir()
    for name in ("selig.dat", "lednicer.dat", "blunt_te.dat"):
        shutil.copy(SAMPLES / name, folder)
    return folder


@pytest.fixture
def build(cli, workspace, library):
    return lambda: cli("dataset", "build", *SMOKE, "--workspace", workspace, f"--set=dataset.library={library}")


def sampled_names(workspace, library):
    return set(smoke_dataset(workspace, f"dataset.library={library}").read("sample").filter(family="library")["name"])


def test_a_pipe_a_device_and_a_broken_link_are_listed_as_unused(build, library, tmp_path):
    os.mkfifo(library / "pipe.dat")
    (library / "device.dat").symlink_to("/dev/zero")
    (library / "broken.dat").symlink_to(tmp_path / "nowhere")
    # First in a process of its own, which ends if planning hangs.
    planning = f"Dataset.open(overrides=['dataset.library={library}'])"
    python(f"from airfoilgen.storage.dataset import Dataset; import signal; signal.alarm(5); {planning}", tmp_path)
    status, out, _ = build()
    assert status == 0 and out.count("not a regular file") == 2 and "broken.dat" in out


def test_a_file_that_goes_after_planning_leaves_no_shard_done_without_it(build, workspace, library, monkeypatch):
    build_planned = dataset_flows.build

    def without_the_file(*arguments):
        away = (library / "selig.dat").rename(library.parent / "selig.dat")
        try:
            return build_planned(*arguments)
        finally:
            away.rename(library / "selig.dat")

    with monkeypatch.context() as absent:
        absent.setattr(dataset_flows, "build", without_the_file)
        status, _, error = build()
    assert build()[0] == 0 and "selig.dat" in sampled_names(workspace, library)
    assert status == 1 and "selig.dat has changed or gone" in error


def test_a_file_that_is_empty_just_while_it_is_read_is_still_taken_in(build, workspace, library, monkeypatch):
    read_sections = sample.read_sections

    def while_it_is_rewritten(paths):
        (library / "selig.dat").write_text("")
        try:
            return read_sections(paths)
        finally:
            shutil.copy(SAMPLES / "selig.dat", library)

    monkeypatch.setattr(sample, "read_sections", while_it_is_rewritten)
    assert build()[0] == 0 and "selig.dat" in sampled_names(workspace, library)


def test_a_streamed_dataset_gives_the_library_its_share_in_every_window(build, workspace, library):
    assert build()[0] == 0
    dataset = smoke_dataset(workspace, f"dataset.library={library}", "train.rows_in_memory=1200")
    own = {row[-2] + row[3] for row in dataset.store.read(dataset.of_stage("label")[1])["csrep"].to_numpy()}
    data, windows = dataset.training_data(), set()
    torch.manual_seed(0)
    for done in torch.linspace(0, 0.24, 6).tolist():
        shapes = data.window(done)
        drawn = shapes.csrep[shapes.draw(2000)].flatten(1).numpy()
        assert sum(row[-2] + row[3] in own for row in drawn) / len(drawn) > 0.37 and len(shapes) < 1200
        windows.add(len(shapes))
    assert len(windows) == 3
