"""`airfoilgen ui` in Chromium, as a designer uses it. Each test has a tab of its own on one server."""

import http.client
import io
import re
import shlex
import signal
import socket
import subprocess
import tomllib
import zipfile
from urllib.parse import urlsplit

import numpy as np
import pytest
from playwright.sync_api import expect

import airfoilgen
from airfoilgen.files.reader import SIZE_LIMIT
from airfoilgen.files.writers import FORMATS
from airfoilgen.report.panels import REFERENCE

import referee
from page_driver import Tab, serving
from services import COMMAND, addresses, browser_page, status_of
from support import SAMPLES

BRIEF = """name = "Trainer"
reference = "clarky"

[geometry]
thickness = { min = 0.11 }

[[point]]
cl_band = [0.4, 0.6]
re = 1_000_000
"""
THICKNESS = "Shape thickness ≥"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui")
    (folder / "trainer.toml").write_text(BRIEF)
    with serving(folder, "trainer.toml") as (address, process):
        yield address, process
        process.send_signal(signal.SIGINT)
        assert process.wait(120) == 0
    assert "Traceback" not in (folder / "ui.log").read_text()
    assert sorted(path.name for path in folder.iterdir()) == ["trainer.toml", "ui.log"]


@pytest.fixture(scope="module")
def context():
    with browser_page() as page:
        yield page.context.browser.new_context(viewport={"width": 1280, "height": 900})


@pytest.fixture
def tab(server, context):
    page, asked = context.new_page(), []
    page.on("request", lambda request: asked.append(request.url))
    opened = Tab(page, server[0])
    yield opened
    page.close()
    assert opened.errors == [] and all(url.startswith((server[0], "data:", "blob:")) for url in asked)


def section(tab):
    return np.loadtxt(io.BytesIO(tab.download("Selig .dat")[0][1]), skiprows=1)


def brief(tab):
    return tomllib.loads(tab.download("TOML")[0][1].decode())


def complaint(tab):
    return tab.page.locator(".complaint:visible")


def upload(tab, *files):
    payloads = [{"name": name, "mimeType": "text/plain", "buffer": content} for name, content in files]
    tab.page.locator("input[type=file]").set_input_files(payloads)


def test_it_listens_on_loopback_and_answers_only_with_the_secret(server):
    address, process = server
    origin, port, secret = address[: address.index("/", 8)], urlsplit(address).port, urlsplit(address).path
    assert status_of(address) == 200 and len(secret) > 32 and addresses(process) == {"127.0.0.1"}
    for path in ("/", secret[:-2] + "/", "/_nicegui_ws/socket.io/?EIO=4&transport=polling", "/favicon.ico"):
        assert status_of(origin + path) == 403
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec-WebSocket-Version": "13"}
    upgrade["Sec-WebSocket-Key"] = "A" * 22 + "=="
    for method, path, headers, status in [
        ("GET", "/_nicegui_ws/socket.io/?EIO=4&transport=websocket", upgrade, 403),
        ("POST", secret, {"Content-Length": str(10**9)}, 413),
    ]:
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request(method, path, headers=headers)
        assert connection.getresponse().status == status
        connection.close()


def test_a_port_in_use_is_refused(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = cli("ui", "--port", taken.getsockname()[1], "--no-browser")
    assert status == 2 and "choose another with --port" in error


def test_the_design_follows_the_form_and_the_command_line_gives_the_same(tab, tmp_path):
    tab.page.evaluate(
        """() => new MutationObserver(() => (window.labels ??= []).push(document.querySelector(".origin").textContent))
            .observe(document.querySelector(".status"), {childList: true})"""
    )
    with tab.redrawing(origin="Finished design"):
        tab.field(f"{THICKNESS} slider").press("PageUp")
    assert "Raw sample" in tab.page.evaluate("labels")
    expect(tab.field(THICKNESS)).to_have_value("0.12")
    expect(tab.slot("mark geometry.thickness.min").get_by_role("img")).to_have_accessible_name("met")

    # By the keyboard alone: a new limit has the focus.
    tab.page.get_by_role("combobox", name="Add to Point 1").focus()
    tab.page.keyboard.press("ArrowDown")
    expect(tab.page.get_by_role("option", name="CM ≥")).to_be_visible()
    tab.page.keyboard.press("ArrowDown")
    tab.page.keyboard.press("Enter")
    expect(tab.field("Point 1 CM ≥")).to_be_focused()
    tab.page.keyboard.press("Control+A")
    tab.page.keyboard.type("-2%\n")
    expect(tab.page.locator("#checks")).to_contain_text("≥ -0.02")
    tab.settle("Finished design")
    with tab.redrawing(origin="Finished design"):
        tab.drag("lift 0 1", 40)

    (toml_name, toml), (_, dat), (_, archive) = tab.download("TOML", "Selig .dat", "Everything as .zip")
    (point,) = tomllib.loads(toml.decode())["point"]
    assert point["cm"] == {"min": -0.02} and point["cl_band"][0] == 0.4 and 0.7 < point["cl_band"][1] < 1
    tab.click("Download")
    expect(tab.page.locator(".command")).to_contain_text(toml_name)
    (tmp_path / toml_name).write_bytes(toml)
    subprocess.run([*COMMAND, *shlex.split(tab.page.inner_text(".command"))[1:]], cwd=tmp_path, check=True)
    assert (tmp_path / "out/design-01.dat").read_bytes() == dat
    names = zipfile.ZipFile(io.BytesIO(archive)).namelist()
    assert {f"Trainer/designs/{format.path('design-01')}" for format in FORMATS.values()} <= set(names)
    assert {"Trainer/Trainer.toml", "Trainer/designs/report.html", "Trainer/polars/Trainer_aerodyn.dat"} <= set(names)


def test_a_drag_moves_the_polars_and_is_repaired_undone_and_kept_by_a_reload(tab):
    designed = tab.curve()
    with tab.redrawing("polar", "Edited by hand"):
        tab.drag("grip 8", -9)
    edited, points = tab.curve(), section(tab)
    assert referee.defects(points) == [] and referee.depth(points).max() < 0.108
    expect(tab.slot("mark geometry.thickness.min").get_by_role("img")).to_have_accessible_name("missed")
    with tab.redrawing(origin="Repaired"):
        tab.click("Repair")
    assert referee.depth(section(tab)).max() >= 0.11
    repaired = tab.curve()

    tab.click("Undo")
    tab.settle("Edited by hand")
    tab.page.reload()
    tab.settle("Edited by hand")
    assert referee.depth(section(tab)).max() == referee.depth(points).max() and edited not in (designed, repaired)
    tab.page.keyboard.press("Control+Shift+Z")
    tab.settle("Repaired")
    tab.click("Undo")
    tab.click("Undo")
    tab.settle("Finished design")
    expect(tab.button("Undo")).to_be_disabled()

    with tab.redrawing(origin="Edited by hand"):
        tab.page.locator('[data-handle="grip 2"]').press("ArrowUp")
    expect(tab.page.locator('[data-handle="grip 2"]')).to_be_focused()


def test_two_tabs_do_not_disturb_each_other(tab, server, context):
    other = Tab(context.new_page(), server[0])
    with other.redrawing(origin="Finished design"):
        other.enter(THICKNESS, "15%")
    theirs = other.curve()
    tab.page.bring_to_front()
    with tab.redrawing(origin="Edited by hand"):
        tab.drag("grip 2", 8)
    assert brief(tab) == tomllib.loads(BRIEF) and referee.depth(section(tab)).max() < 0.14
    assert other.curve() == theirs and other.field(THICKNESS).input_value() == "0.15"
    other.page.close()


def test_the_flow_and_the_cursor_move_every_plot_and_a_pin_stays(tab, model):
    tab.show("Flow")
    with tab.redrawing("polar"):
        tab.enter("Re", "200k")
    with tab.redrawing("pressure"):
        tab.enter("alpha", "5")
    row = airfoilgen.analyze([section(tab)], re=2e5, alpha=5, evaluator=model.evaluator).row(0, named=True)
    shown = re.search(r"CL (\S+)\s+CD (\S+)", tab.slot("readout").inner_text())
    assert tuple(map(float, shown.groups())) == pytest.approx((row["cl"], row["cd"]), rel=0.01)
    with tab.redrawing("pressure"):
        tab.slot("lift").click(position={"x": 55, "y": 170})
    expect(tab.field("alpha")).not_to_have_value("5")

    tab.click("From speed and chord")
    tab.enter("Speed, m/s", "100")
    expect(tab.slot("key")).to_contain_text("Re 1,710,000, mach 0.29")
    tab.click("Flow of point 1")
    expect(tab.slot("key")).to_contain_text("Re 1,000,000")
    tab.click("Pin")
    expect(tab.slot("key")).to_contain_text("design, pinned")
    for chart in ("shape", "nose", "tail", "polar", "lift", "moment", "glide", "transition", "pressure", "curvature"):
        assert tab.slot(chart).locator(f'path[color="{REFERENCE}"]').count() > 0


def test_bad_input_is_answered_beside_its_field_and_loses_nothing(tab):
    for label, text, message in [
        (THICKNESS, "thick", "is not a number"),
        (THICKNESS, "12", "outside the possible range"),
        ("Point 1 CL from", "0.9", "from a lower lift to a higher one"),
        ("Reference", str(SAMPLES / "selig.dat"), "only files that it is given"),
    ]:
        tab.enter(label, text)
        row = tab.page.locator(".number, .fields").filter(has=tab.field(label))
        expect(row.get_by_role("alert")).to_contain_text(message)
    tab.show("TOML")
    tab.field("TOML").fill("thickness = 12%")
    tab.click("Apply")
    expect(complaint(tab)).to_contain_text("write `thickness = 0.12`")
    tab.page.reload()
    expect(tab.field("TOML")).to_have_value("thickness = 12%")
    assert brief(tab) == tomllib.loads(BRIEF)

    tab.field("TOML").fill(BRIEF.replace("[geometry]", "[geometry]\nsymmetric = true\ncamber = { min = 0.03 }"))
    tab.field("TOML").press("Control+Enter")
    tab.settle("Closest miss")
    expect(tab.page.locator("#conflict")).to_contain_text(re.compile("together: .*camber at least 0.03"))


def test_it_starts_from_names_and_files_whose_text_stays_text(tab):
    tab.click("Open")
    tab.enter("Section name", "e38x")
    expect(complaint(tab)).to_contain_text("did you mean")
    tab.enter("Section name", "NACA 0018")
    tab.settle("NACA 0018")
    assert referee.depth(section(tab)).max() == pytest.approx(0.18, abs=1e-3)

    tab.click("Open")
    upload(tab, ("big.dat", b"0" * (SIZE_LIMIT + 1)))
    expect(complaint(tab)).to_contain_text("at most 1,000,000 bytes")
    upload(tab, ("notes.dat", b"no points here"))
    expect(complaint(tab)).to_contain_text("notes.dat")
    name = "<img src=x onerror=alert(1)>"
    content = b"\n".join([name.encode(), *(SAMPLES / "selig.dat").read_bytes().splitlines()[1:]])
    upload(
        tab, ("mine.dat", content), ("wing.toml", BRIEF.replace("clarky", "mine.dat").replace("Trainer", name).encode())
    )
    expect(tab.slot("key")).to_contain_text(name)
    expect(tab.field("Name")).to_have_value(name)
    tab.settle("Finished design")
    assert tab.page.locator("img").count() == 0 and tab.page.title().startswith(name)

    tab.click("Open")
    tab.page.get_by_text("Symmetric strut").click()
    expect(tab.page.get_by_role("checkbox", name="Symmetric")).to_be_checked()


def test_choices_a_sweep_and_a_family(tab):
    members = tab.page.locator(".member")
    tab.show("Explore")
    tab.enter("How many", "2")
    expect(members).to_have_count(2)
    with tab.redrawing(origin="design-02"):
        members.last.click()

    for label, text in {"From": "0.1", "To": "0.14"}.items():
        tab.field(label).fill(text)
    tab.enter("Values", "3")
    tab.settle("design-02: 0.12")
    tab.slot("sweep").scroll_into_view_if_needed()
    tab.page.mouse.click(*tab.centre(".sweep .dots circle:nth-child(3)"))
    tab.settle("design-03: 0.14")
    assert brief(tab)["geometry"]["thickness"] == {"min": 0.14} and referee.depth(section(tab)).max() >= 0.14

    tab.click("Add a station")
    tab.show("Brief")
    expect(tab.field("Name")).to_have_value("station 2")
    tab.enter(THICKNESS, "0.17")
    expect(tab.page.locator("#checks")).to_contain_text("≥ 0.17")
    tab.settle("station 2")
    tab.choose("Station", "station 1")
    tab.settle("station 1")
    expect(tab.field(THICKNESS)).to_have_value("0.14")
    assert [station["geometry"]["thickness"]["min"] for station in brief(tab)["station"]] == [0.14, 0.17]


def test_a_note_on_a_sharp_stall_adds_its_point(tab):
    tab.page.get_by_role("checkbox", name="Keep this shape").click()
    expect(tab.page.get_by_role("checkbox", name="Keep this shape")).to_be_checked()
    tab.click("Open")
    tab.enter("Section name", "naca0009")
    tab.settle("NACA 0009")
    tab.show("TOML")
    tab.field("TOML").fill("[geometry]\nte_gap = { max = 0.01 }\n[[point]]\ncl = 0.3\nre = 3e6\n")
    tab.field("TOML").press("Control+Enter")
    expect(tab.slot("status")).to_contain_text("Kept shape")
    tab.page.locator(".advice", has_text="The stall is sharp").get_by_role("button", name="Add its point").click()
    expect(tab.slot("status")).to_contain_text("misses point 2 stall_drop")
    added = brief(tab)["point"][1]
    assert (added["cl"], added["re"], added["weight"]) == (0.3, 3e6, 0) and added["stall_drop"]["max"] < 0.2


def test_xfoil_can_be_stopped_and_is_laid_over_the_polar(tab):
    tab.click("Open")
    tab.enter("Section name", "naca2412")
    tab.settle("NACA 2412")
    # The page itself presses Stop when it sees the progress, however quick XFoil is.
    tab.page.evaluate(
        """() => new MutationObserver((_, observer) => {
            if (!document.querySelector("progress")) return;
            observer.disconnect();
            document.querySelector("[data-action=stop]").click();
            window.hasStopped = true;
        }).observe(document.querySelector(".bar"), {childList: true, subtree: true})"""
    )
    tab.click("XFoil")
    tab.page.wait_for_function("window.hasStopped")
    tab.settle()
    expect(tab.slot("status")).not_to_contain_text("XFoil")

    tab.click("XFoil")
    expect(tab.slot("status")).to_contain_text("In XFoil it")
    ours, theirs = map(float, re.findall(r"0\.\d{5}", tab.slot("status").inner_text()))
    lift = tab.slot("lift")
    failures = re.search(r"(\d+) not converged", tab.slot("key").inner_text())
    assert theirs == pytest.approx(ours, rel=0.05) and lift.locator(".xfoil circle").count() > 30
    assert lift.locator(".centred text").count() == (int(failures[1]) if failures else 0)
    tab.drag("grip 2", 5)
    expect(lift.locator(".xfoil")).to_have_count(0)
