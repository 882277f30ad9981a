"""The report in a browser, and the charts that it shares with the page."""

import re

import numpy as np
import pytest

from airfoilgen.report.charts import Axis, Chart, Dots, Line, Text

from services import browser_page


@pytest.fixture(scope="module")
def page():
    with browser_page() as opened:
        yield opened


def show(page, designs, folder):
    page.goto((designs.save(folder, report=True) / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def test_a_chart_places_its_marks_and_keeps_text_as_text():
    marks = Line([0, 5, np.nan, 10, 1e30], [0, 1, 1, 2, 2], "red"), Dots([5, 11], 0.5, "red"), Text(1, 1, "<b>", "red")
    html = Chart("<i>", Axis("x", 0, 10), Axis("y", 2, 0), marks).__html__()
    assert 'd="M0 0 2000 2000M4000 4000 80000 4000"' in html
    assert re.findall(r'<circle cx="(\S+)" cy="(\S+)"', html) == [("50.00%", "25.00%")]
    assert "<i>" not in html and "&lt;i&gt;" in html and "&lt;b&gt;" in html


@pytest.mark.parametrize("values", [[0.00691, 0.00705], [-0.52, 1.31], [3.0], [2e5, 3e6], [np.nan, -4, -2]])
def test_an_axis_holds_its_values_and_has_ticks(values):
    axis = Axis.around("", values)
    shares = axis.share(values)
    assert -1e-9 <= np.nanmin(shares) <= np.nanmax(shares) <= 1 + 1e-9 and 2 <= len(axis.ticks()) <= 8


def test_thick_sections_are_whole_tables_fit_and_every_design_has_its_panel(model, page, tmp_path):
    points = [{"cl": 1.0, "re": 3e6, "stall_margin": {"min": 1}}, {"cl": 1.0, "re": 3e6, "xtr": 0.05}]
    brief = {"reference": "naca4440", "geometry": {"thickness": 0.4}, "point": points}
    show(page, model.design(brief, n=10, raw=True), tmp_path)
    assert page.locator("details").count() == 10 and page.locator("details .chart").count() == 100
    assert page.locator("#overlay .legend li").count() == 10
    clean, tripped = page.locator("details").first.locator(".legend li").all_inner_texts()
    assert clean.endswith("Re 3,000,000") and tripped.endswith("Re 3,000,000, tripped at 0.05")
    right = "element => element.getBoundingClientRect().right"
    assert max(table.evaluate(right) for table in page.locator("table").all()) <= page.locator("h1").evaluate(right)

    section = page.locator('details [aria-label="Section"]').first
    area, outline = (section.locator(part).first.bounding_box() for part in (".area", ".outline"))
    assert area["y"] < outline["y"] < outline["y"] + outline["height"] < area["y"] + area["height"]
    assert outline["height"] / outline["width"] == pytest.approx(0.41, abs=0.02)


def test_a_request_and_a_sweep_have_reports_too(model, page, tmp_path):
    show(page, model.generate(cl=0.5, n=2), tmp_path / "request")
    assert page.locator("details [aria-label=Lift] .dots.point circle").count() == 2
    show(page, model.sweep({"point": [{"cl": 0.5, "re": 1e6}]}, "geometry.thickness", [0.1, 0.12]), tmp_path / "sweep")
    assert page.locator(".trade-off circle").count() == 2
    assert page.locator("summary").all_inner_texts() == ["design-01: 0.1", "design-02: 0.12"]
