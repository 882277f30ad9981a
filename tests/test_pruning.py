"""`dataset prune` removes only what it has listed, been told to remove, and knows that nothing needs."""

import io
import shutil

import pytest

from airfoilgen.flows import training
from airfoilgen.storage import pruning

from support import BARELY_TRAINED, SMOKE, smoke_dataset


@pytest.fixture
def dataset(cli):
    def run(workspace, command, *options):
        status, out, error = cli("dataset", command, *SMOKE, "--workspace", workspace, *options)
        assert status == 0, error
        return out

    return run


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_prune_lists_and_waits_to_be_told(dataset, workspace, monkeypatch):
    (notes := workspace / "data/label/notes.txt").write_text("mine")
    for alpha in (2, 4):
        dataset(workspace, "build", f"--set=label.alpha={alpha}")

    def built():
        return [alpha for alpha in (0, 2, 4) if smoke_dataset(workspace, f"label.alpha={alpha}").is_built()]

    out = dataset(workspace, "prune")
    assert built() == [0, 2, 4] and out.count("data/label/") == 12 and "--yes" in out
    monkeypatch.setattr("sys.stdin", Terminal("n\ny\n"))
    assert "Removed nothing" in dataset(workspace, "prune") and built() == [0, 2, 4]
    assert "Removed 6 files" in dataset(workspace, "prune", "--set=label.alpha=4") and built() == [0, 4]
    assert "Would remove 6 files" in dataset(workspace, "prune", "--yes", "--dry-run") and built() == [0, 4]
    assert "Removed 6 files" in dataset(workspace, "prune", "--yes") and built() == [0] and notes.exists()


def test_prune_spares_what_it_did_not_list_and_what_has_come_into_use(dataset, workspace):
    dataset(workspace, "build", "--set=label.alpha=2")
    listed = pruning.unneeded_files(smoke_dataset(workspace))
    dataset(workspace, "build", "--set=label.alpha=4")
    with smoke_dataset(workspace, "label.alpha=2").in_use():
        assert pruning.prune(smoke_dataset(workspace), listed) == []
    assert len(listed) == 6 and set(pruning.prune(smoke_dataset(workspace), listed)) == set(listed)


def test_prune_spares_a_training_that_has_no_checkpoint_yet(cli, dataset, workspace, monkeypatch):
    starting_bundle = training.starting_bundle

    def prune_first(*arguments):
        dataset(workspace, "prune", "--yes")
        return starting_bundle(*arguments)

    monkeypatch.setattr(training, "starting_bundle", prune_first)
    assert cli("train", *SMOKE, "--workspace", workspace, *BARELY_TRAINED, "--set=label.alpha=2")[0] == 0


def test_prune_spares_other_workspaces_shards_in_a_shared_store(dataset, finished_run, tmp_path):
    # Shards from before there were claims may be anybody's.
    shared = shutil.copytree(finished_run / "data", tmp_path / "shared", ignore=shutil.ignore_patterns("claims"))
    store, first, second = f"dataset.store={shared}", tmp_path / "first", tmp_path / "second"

    def prune(workspace):
        dataset(workspace, "prune", f"--set={store}", "--set=dataset.seed=9", "--yes")
        return [alpha for alpha in (0, 2, 4) if smoke_dataset(workspace, store, f"label.alpha={alpha}").is_built()]

    dataset(first, "build", f"--set={store}", "--set=label.alpha=2")
    assert prune(second) == [0, 2]
    dataset(second, "build", f"--set={store}", "--set=label.alpha=4")
    assert prune(second) == [0, 2]
    assert not smoke_dataset(first, store, "label.alpha=4").is_built()
