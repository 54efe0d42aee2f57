"""What a batch's report costs to render and to open, and its picture for the manual.

python benchmarks/report.py BATCH
python benchmarks/report.py BATCH --screenshot docs/report.png [--sample ID]
"""

import argparse
import shutil
import statistics
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from notelake.inference.batch.folder import SAMPLES, read_batch, write_batch
from notelake.inference.report.page import write_report
from notelake.inference.report.views import ASSETS

N_SAMPLES, N_OPENINGS, N_RENDERED = 500, 5, 20
# Until the tables stand, the first sample is drawn, and its sound can play.
READY = """async () => {
    while (!document.querySelector(".track") || audio.readyState < 3)
        await new Promise(requestAnimationFrame);
    return performance.now();
}"""
# The picture leaves out rows and notes, so that it can show both the samples and the systems.
CROPPED = "#list { max-height: 166px !important } #samples > .note { display: none }"
PICTURE_WIDTH = 1240


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def screenshot(folder, out, sample):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": PICTURE_WIDTH, "height": 900})
        address = write_report(folder).resolve().as_uri()
        page.goto(f"{address}#sample={quote(sample)}" if sample else address)
        page.evaluate(READY)
        page.add_style_tag(content=CROPPED)
        page.evaluate("seek(shown.view.start + 0.6 * (shown.view.end - shown.view.start))")
        page.evaluate("scrollTo(0, 0)")
        box = page.locator("#comparison tbody").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": PICTURE_WIDTH, "height": box["y"] + box["height"]}
        page.screenshot(path=out, full_page=True, clip=clip)


def cpu_s(folder):
    started = time.process_time()
    write_report(folder)
    return time.process_time() - started


def opening_s(browser, page):
    """On the clock, and in CPU time of all the browser's processes, which other work does not lengthen."""

    def spent_s():
        return {
            p["id"]: p["cpuTime"] for p in session.send("SystemInfo.getProcessInfo")["processInfo"]
        }

    with browser.new_context() as context:
        session, tab = browser.new_browser_cdp_session(), context.new_page()
        before = spent_s()
        tab.goto(page.as_uri(), wait_until="commit")
        clock_s = tab.evaluate(READY) / 1000
        return clock_s, sum(cpu_s - before.get(id, 0) for id, cpu_s in spent_s().items())


def measure(folder):
    with tempfile.TemporaryDirectory() as scratch:
        batch = replace(read_batch(folder), path=Path(scratch))
        (batch.path / SAMPLES).symlink_to(Path(folder).resolve() / SAMPLES)
        n, some = len(batch.samples), batch.samples[:: max(len(batch.samples) // N_RENDERED, 1)]
        write_batch(replace(batch, samples=some))
        print(f"Rendering {len(some)} samples takes {cpu_s(batch.path):.1f} CPU s.")
        shutil.copytree(Path(folder) / ASSETS, batch.path / ASSETS, dirs_exist_ok=True)
        megabytes = sum(path.stat().st_size for path in Path(folder, ASSETS).iterdir()) / 1e6
        print(f"The sound and pictures of all {n} weigh {megabytes:.1f} MB.")

        # The page holds no notes and no sound, so a repeated sample weighs as much as a new one.
        repeated = islice(enumerate(cycle(batch.samples)), max(N_SAMPLES, n))
        samples = [replace(s, id=f"{s.id}-{i}", item=f"{s.item}-{i // n}") for i, s in repeated]
        write_batch(replace(batch, samples=samples))
        again_s, page = cpu_s(batch.path), batch.path / "report.html"
        print(
            f"{len(samples)} samples: a page of {page.stat().st_size / 1e6:.2f} MB, written again in "
            f"{again_s:.1f} CPU s."
        )
        with chromium() as browser:
            openings = [opening_s(browser, page) for _ in range(N_OPENINGS)]
        for name, times_s in zip(("s", "CPU s"), zip(*openings, strict=True), strict=True):
            print(
                f"It opens in {statistics.median(times_s):.2f} {name} (at most {max(times_s):.2f})."
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batch")
    parser.add_argument("--screenshot")
    parser.add_argument("--sample", help="The id of the sample to show.  [default: the worst]")
    given = parser.parse_args()
    if given.screenshot:
        screenshot(given.batch, given.screenshot, given.sample)
    else:
        measure(given.batch)
