"""`airfoilgen ui` in a process of its own, and a browser's tab on it, for tests and the benchmark."""

import re
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from services import COMMAND, running, wait_for

# In milliseconds. Nothing that waits here is a measure of speed.
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def serving(folder, *arguments, **environment):
    """Yields the address that the command prints, and its process. It runs in the folder, and logs to ui.log there."""
    log = Path(folder) / "ui.log"
    log.unlink(missing_ok=True)
    with running([*COMMAND, "ui", *arguments, "--no-browser"], log, **environment) as process:

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"http://\S+", log.read_text())

        yield wait_for(address)[0], process


class Tab:
    def __init__(self, page, address):
        self.page, self.errors = page, []
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.goto(address)
        self.settle()

    def slot(self, name):
        return self.page.locator(f'[data-slot="{name}"]')

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, name):
        self.button(name).click()

    def _await_no_dialog(self):
        """Until it is gone, a dialog takes the focus back from whatever is being typed in."""
        expect(self.page.locator(".q-dialog")).to_have_count(0)

    def show(self, panel):
        self._await_no_dialog()
        self.page.get_by_role("tab", name=panel).click()

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def choose(self, label, option):
        self.page.get_by_role("combobox", name=label).press("ArrowDown")
        self.page.get_by_role("option", name=option, exact=True).click()

    def curve(self, chart="shape"):
        """The path of the section that is shown."""
        return self.slot(chart).locator("path.main").first.get_attribute("d")

    def settle(self, origin=""):
        """Wait until the section's label has this text, and no work is owed."""
        self.page.wait_for_function(
            """origin => document.querySelector(".origin")?.textContent.includes(origin)
                && !document.querySelector(".activity").innerHTML""",
            arg=origin,
        )

    @contextmanager
    def redrawing(self, chart="shape", origin=""):
        """Wait for what is done inside to change a chart's main curve, and then to settle."""
        before = self.curve(chart)
        yield
        expect(self.slot(chart).locator("path.main").first).not_to_have_attribute("d", before)
        self.settle(origin)

    def centre(self, selector):
        # In one call, since the element may be drawn anew at any time.
        return self.page.evaluate(
            """selector => {
                const box = document.querySelector(selector).getBoundingClientRect();
                return [box.x + box.width / 2, box.y + box.height / 2];
            }""",
            selector,
        )

    def drag(self, handle, pixels_up, steps=1):
        """In one step, the section changes once, so there is no earlier result to be taken for the last."""
        x, y = self.centre(f'[data-handle="{handle}"]')
        self.page.mouse.move(x, y)
        self.page.mouse.down()
        self.page.mouse.move(x, y - pixels_up, steps=steps)
        self.page.mouse.up()

    def download(self, *labels):
        """The name and the content of the file behind each button."""
        self.click("Download")
        files = []
        for label in labels:
            with self.page.expect_download() as arrival:
                self.click(label)
            files.append((arrival.value.suggested_filename, arrival.value.path().read_bytes()))
        self.page.get_by_role("dialog").get_by_role("button", name="Close").click()
        self._await_no_dialog()
        return files
