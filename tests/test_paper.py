import json

import pytest
import torch

import airfoilgen
from airfoilgen.config.presets import resolve_settings
from airfoilgen.evaluation.populations import compare_populations, diversity, nearest
from airfoilgen.geometry.distance import by_arc_length, point_set_deviation
from airfoilgen.geometry.extract import extract
from airfoilgen.models.layers import Convolution
from airfoilgen.models.monotone import Meta, meta_of, pin_tail, unroll
from airfoilgen.models.quantiser import PointQuantiser, neighbourhoods
from airfoilgen.models.transformer import CoefficientDecoder
from airfoilgen.report.reproduction import METHODS
from airfoilgen.storage.registry import Registry
from airfoilgen.storage.workspace import Workspace

from services import browser_page
from support import SMOKE, naca


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_cached_decoding_equals_uncached():
    decoder, meta, latent = (
        CoefficientDecoder(8, 64, 2),
        meta_of(extract(naca("2412", "25112", "6409")).csrep),
        torch.randn(3, 8),
    )
    torch.nn.init.normal_(decoder.head.weight, std=0.2)
    decoder.standard_tokens.spread.fill_(0.02)
    cached = decoder(latent, meta)
    uncached = unroll(meta, torch.zeros(3, 2, 13))
    assert not torch.allclose(decoder.forced(latent, meta, uncached), cached, atol=1e-4), "the tokens have no effect"
    for _ in range(13):
        uncached = decoder.forced(latent, meta, uncached)
    torch.testing.assert_close(cached, uncached, atol=1e-6, rtol=0)


def test_running_products_by_hand():
    meta = Meta(torch.tensor([[[0.0, 0, 0], [0.01, 0.09, 0.002]]]), torch.tensor([[5, 3]]))
    radius = unroll(meta, torch.full((1, 2, 13), 0.5))[0, 1]
    assert radius[:6].tolist() == pytest.approx([0.01, 0.05, 0.07, 0.09, 0.046, 0.024])
    assert radius[-1].item() == pytest.approx(0.002)


def test_any_factors_give_one_peak_and_a_tail_on_the_chord():
    meta = meta_of(extract(naca("4412")).csrep.repeat(200, 1, 1))
    height, radius = pin_tail(unroll(meta, torch.rand(200, 2, 13))).unbind(1)
    peak = int(meta.turn[0, 1])
    assert (radius.diff()[:, :peak] >= -1e-8).all() and (radius.diff()[:, peak:] <= 1e-8).all()
    assert height[:, [0, -1]].abs().max() < 1e-7


def test_neighbourhoods_repeat_the_ends():
    assert neighbourhoods(torch.arange(12.0).view(1, 6, 2))[0, 1].tolist() == [0, 1, 0, 1, 2, 3, 4, 5, 6, 7]


def test_the_code_search_agrees_with_the_library():
    quantiser, points = PointQuantiser(16, 32), by_arc_length(naca("0012", "4415", "6409", "23018"), 33)
    quantiser.prepare(points)
    quantiser.losses(points)
    theirs = quantiser.eval().rvq(quantiser.to_code(quantiser.standardise(neighbourhoods(points))))[1]
    assert theirs.shape == (4, 33, 2) and (quantiser.indices(points) == theirs).float().mean() > 0.99


def test_the_convolution_is_a_convolution():
    layer, signal = Convolution(3, 5), torch.randn(2, 8, 3)
    expected = torch.conv1d(signal.mT, layer.weight.view(5, 3, 3).mT, layer.bias, padding=1).mT
    torch.testing.assert_close(layer(signal), expected)


def test_population_metrics_against_brute_force(model):
    shapes = by_arc_length(torch.from_numpy(model.generate(n=330, raw=True).ordinates), 65)
    queries, among = shapes[:30], shapes[30:]
    table = point_set_deviation(queries.repeat_interleave(300, 0), among.repeat(30, 1, 1)).hausdorff.view(30, 300)
    torch.testing.assert_close(nearest(queries, among), table.amin(1), rtol=0.02, atol=0)
    assert diversity(shapes, 3000) == pytest.approx(diversity(shapes, 60_000), rel=0.04)
    copies = compare_populations(among[:30], among, queries)
    assert (copies["fidelity"], copies["near_copies"], copies["held_out_near_copies"]) == (0, 1, 0)


def test_the_full_preset_has_the_papers_settings():
    settings = resolve_settings("full", "paper")
    stages = settings.train.quantiser, settings.train.autoencoder, settings.train.denoiser
    assert [(s.optimiser, s.rate, s.batch, s.epochs) for s in stages] == [
        ("adam", 1e-4, 1024, 200),
        ("adamw", 3e-5, 128, 1500),
        ("adamw", 8e-4, 1024, 2000),
    ]
    assert (settings.model.diffusion.guidance, settings.model.diffusion.steps) == (3, 1000)
    assert stages[0].step_count(2049) == 600


def test_reproduce_writes_every_table(prefect_api, cli, tmp_path):
    assert cli("reproduce", *SMOKE, "--workspace", tmp_path)[0] == 0
    results = json.loads((tmp_path / "reproduction" / "results.json").read_text())
    assert results["paper"]["unconditional"]["sound"] == 1
    assert results["ablations"]["whole"] != results["ablations"]["without the quantiser"]
    members = results["paper"]["conditional"]["training_shapes"]
    assert results["paper"]["conditional"]["unfilled_classes"] == [
        number for number in range(25) if not members[number]
    ]
    with browser_page() as page:
        page.goto((tmp_path / "reproduction" / "report.html").as_uri())
        assert [text[:7] for text in page.locator("h2").all_inner_texts()[1:8]] == [f"Table {n}" for n in range(1, 8)]
        assert page.locator("table").first.locator("tr").count() == 1 + 2 * 4
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 8

    registry = Registry(Workspace.at(tmp_path))
    runs = registry.client.search_runs([registry.experiment_id()])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert set(METHODS.values()) - {run.info.run_name for run in runs} == {"AirfoilGen"}
    budgets = {(results[method]["budget"]["steps"], results[method]["budget"]["batch"]) for method in METHODS}
    assert budgets == {(60, 128)}

    paper = airfoilgen.load("models:/airfoilgen-paper@champion", workspace=tmp_path)
    assert len(paper.generate(cl="0.5:0.75", cd=(0.0054, 0.0068), n=3, raw=True)) == 3
    with pytest.raises(airfoilgen.InputError, match="only Re 2e6"):
        paper.generate(cl="0.5:0.75", cd=(0.0054, 0.0068), re=1e6)
    with pytest.raises(airfoilgen.InputError, match="25 classes"):
        paper.generate(cl=0.6)
