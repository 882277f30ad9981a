"""`airfoilgen ui` in Chromium: its delays as the browser sees them, random drags, and the server's memory."""

import io
import tempfile
from contextlib import contextmanager
from functools import partial

import numpy as np
import psutil

import referee
from harness import ROOT, main, show
from page_driver import Tab, serving
from services import browser_page

BRIEFS = ("f3b_glider", "hand_launch")
SLIDER = '[aria-label="Shape thickness ≥ slider"]'
GRIPS = 11

# From the next pointer move or key press, the milliseconds until a frame is painted in which the chart's main curve
# is new, and until one in which the section's label has each of the texts. NaN if that never comes.
WATCH = """([chart, texts]) => {
    const curve = () => document.querySelector(`[data-slot="${chart}"] path.main`).getAttribute("d");
    const before = curve();
    const painted = () => new Promise(done => requestAnimationFrame(() => {
        const channel = new MessageChannel();
        channel.port1.onmessage = () => done(performance.now());
        channel.port2.postMessage(0);
    }));
    const until = holds => new Promise(done => {
        const end = time => (observer.disconnect(), clearTimeout(timer), done(time));
        const observer = new MutationObserver(() => holds() && end(painted()));
        const timer = setTimeout(end, 30000, NaN);
        observer.observe(document.querySelector(".main"), {childList: true, subtree: true});
    });
    let start;
    const listening = new AbortController();
    for (const kind of ["pointermove", "keydown"]) {
        addEventListener(kind, event => start = event.timeStamp, {capture: true, signal: listening.signal});
    }
    const label = () => document.querySelector(".origin").textContent;
    const ends = [until(() => curve() !== before)];
    for (const text of texts) ends.push(until(() => curve() !== before && label().includes(text)));
    window.delays = Promise.all(ends).then(times => (listening.abort(), times.map(time => time - start)));
}"""


@contextmanager
def opened(options, brief):
    arguments = [ROOT / "examples" / f"{brief}.toml"]
    arguments += [f"--{name}={value}" for name in ("model", "workspace") if (value := getattr(options, name))]
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(folder, *arguments) as (address, process),
        browser_page() as page,
    ):
        page.set_viewport_size({"width": 1920, "height": 1080})
        tab = Tab(page, address)
        yield tab, psutil.Process(process.pid)
        assert tab.errors == []


def delays(tab, act, chart, *texts):
    tab.page.evaluate(WATCH, [chart, texts])
    act()
    return tab.page.evaluate("window.delays")


def hold(tab, selector):
    x, y = tab.centre(selector)
    tab.page.mouse.move(x, y)
    tab.page.mouse.down()
    return x, y


def cpu_ms(server):
    return 1e3 * sum(server.cpu_times()[:2])


def spread(milliseconds):
    return {"median_ms": np.median(milliseconds), "p90_ms": np.percentile(milliseconds, 90)}


def drag(options, moves=60):
    """From each move of the pointer to the painted drag polar."""
    for brief in BRIEFS:
        with opened(options, brief) as (tab, server):
            (x, y), start = hold(tab, '[data-handle="grip 2"]'), cpu_ms(server)
            heights = y - 1 - 20 * np.abs(np.sin(np.arange(moves) / 7))
            times = [delays(tab, partial(tab.page.mouse.move, x, to), "polar")[0] for to in heights.tolist()]
            show(f"drag to polars, {brief}", **spread(times), server_cpu_ms=(cpu_ms(server) - start) / moves)


def slider(options, moves=20):
    """From each move of the pointer on a limit's slider to the painted raw sample, and to the finished design."""
    for brief in BRIEFS:
        with opened(options, brief) as (tab, _):
            x, y = hold(tab, f"{SLIDER} .q-slider__thumb")
            # The first move only starts the slide.
            tab.page.mouse.move(x + 6, y, steps=3)
            tab.page.wait_for_timeout(500)
            tab.settle("Finished")
            places = [x + (3, 9, 5, 11, 7)[move % 5] for move in range(moves)]
            times = np.array([delays(tab, partial(tab.page.mouse.move, to, y), "shape", "Finished") for to in places])
            show(f"slider to raw sample, {brief}", **spread(times[:, 0]))
            show(f"slider to design, {brief}", **spread(times[:, 1]))


def burst(options):
    """After many inputs with no wait between them, the time from the last to the finished design."""
    with opened(options, BRIEFS[0]) as (tab, _):
        for count in (2, 20, 200):
            tab.page.focus(SLIDER)
            for press in range(count - 1):
                tab.page.keyboard.press("ArrowLeft" if press % 20 > 9 else "ArrowRight")
            _, finished = delays(tab, lambda: tab.page.keyboard.press("ArrowRight"), "shape", "Finished")
            tab.settle("Finished")
            show(f"after {count} steps of a slider", finished_ms=finished)


def valid(options, drags=200):
    """Each drag starts from what the last one left, and the downloaded file is judged."""
    random, faults = np.random.default_rng(0), []
    with opened(options, BRIEFS[0]) as (tab, _):
        for _ in range(drags):
            tab.drag(f"grip {random.integers(GRIPS)}", random.choice([-1, 1]) * 10 ** random.uniform(0.3, 2.3), steps=2)
            tab.settle("Edited")
            ((_, content),) = tab.download("Selig .dat")
            faults.append(referee.defects(np.loadtxt(io.BytesIO(content), skiprows=1)))
    show("random drags", drags=drags, valid=sum(not each for each in faults))


def memory(options, edits=1000):
    """Four drags to each slide. The steps that can be undone fill up over the first 200 edits."""

    def edit(number):
        with_slider = number % 5 == 0
        tab.page.focus(SLIDER if with_slider else f'[data-handle="grip {number % GRIPS}"]')
        key = "ArrowRight" if number // 5 % 2 else "ArrowLeft"
        delays(tab, lambda: tab.page.keyboard.press(key), "shape", *(["Finished"] if number % 50 == 0 else []))

    with opened(options, BRIEFS[0]) as (tab, server):
        for first, last in ((0, 0), (0, 250), (250, 250 + edits // 2), (250 + edits // 2, 250 + edits)):
            for number in range(first, last):
                edit(number)
            tab.settle()
            show(f"server after {last:,} edits", resident_mb=server.memory_info().rss / 1e6)


if __name__ == "__main__":
    main(__doc__, drag, slider, burst, valid, memory)
