import csv
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest
from browser import chromium, downloaded, opened
from small_batch import JOIN_S, MARKUP, write_small_batch, write_take

from notelake.inference.batch.folder import read_batch, write_batch
from notelake.inference.report import views
from notelake.inference.report.page import write_report
from notelake.inference.report.sounds import MP3_DELAY_SAMPLES, mp3_bytes
from notelake.music.audio import SAMPLE_RATE, read_audio


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(write_small_batch(tmp_path_factory.mktemp("batch")).path)


@pytest.fixture
def copied(report, tmp_path):
    return shutil.copytree(report.parent, tmp_path / "copy")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def mailed(report, tmp_path_factory):
    """Only what the page says to send, in a folder with an awkward name."""
    folder = tmp_path_factory.mktemp("mailed") / "für dich #1 100%"
    shutil.copytree(report.parent / "report", folder / "report")
    return shutil.copy(report, folder / "report.html")


@pytest.fixture(scope="module")
def tab(browser, mailed):
    with opened(browser, mailed) as page:
        yield page


@pytest.fixture
def page(tab, mailed):
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.goto(mailed.as_uri())
    tab.wait_for_selector(".track")
    return tab


def ids(page):
    return page.eval_on_selector_all("#list tbody tr", "rows => rows.map(row => row.dataset.id)")


def share_of_track(page, selector):
    box, track = (page.locator(each).bounding_box() for each in (selector, ".track"))
    return [(x - track["x"]) / track["width"] for x in (box["x"], box["x"] + box["width"])]


def test_only_what_changed_is_rendered_again(copied, monkeypatch):
    before, rendered = set((copied / "report").iterdir()), []
    monkeypatch.setattr(views, "mp3_bytes", lambda *_: rendered.append(1) or b"")
    (copied / "report" / "notes.txt").write_text("mine")
    write_report(copied)
    assert not rendered
    write_take(copied / "samples/human-0/take.mid", 99)
    write_report(copied)
    after = set((copied / "report").iterdir())
    assert (len(rendered), len(before - after), len(after - before)) == (1, 2, 3)


def test_the_stated_delay_is_that_of_the_sound():
    click = np.zeros((SAMPLE_RATE, 2), np.float32)
    click[SAMPLE_RATE // 2] = 0.9
    heard = read_audio(mp3_bytes(click, views.PIANO_RATE, views.PIANO_KBPS), views.PIANO_RATE)
    assert abs(heard[:, 0].argmax() - views.PIANO_RATE // 2 - MP3_DELAY_SAMPLES) <= 2


def test_damaged_lost_and_blocked_samples_and_a_lost_folder_say_so(copied, browser):
    batch = read_batch(copied)
    first, *rest = batch.samples
    blocked = replace(first, provenance=replace(first.provenance, license_tier="blocked"))
    write_batch(replace(batch, samples=[blocked, *rest]))
    (copied / "samples/human-1/take.mid").write_bytes(b"MThd")
    (copied / "samples/human-2/take.mid").unlink()
    n_before = len(list((copied / "report").glob("*.mp3")))
    with opened(browser, write_report(copied)) as page:
        for name, words in (
            (first.id, "withheld"),
            ("human-1", "take.mid"),
            ("human-2", "missing"),
        ):
            page.click(f"[data-id={name}] td")
            assert words in page.inner_text(".empty")
        assert len(list((copied / "report").glob("*.mp3"))) == n_before - 3
        shutil.rmtree(copied / "report")
        page.click("[data-id=human-3] td")
        page.wait_for_selector("#viewer >> text=beside this page")
    assert str(copied) not in (copied / "report.html").read_text()


def test_systems_stand_side_by_side(page):
    row = "[data-measure=held_notes_kept]"
    assert page.inner_text(f"{row} .worse").startswith("▼ −0.25 (−0.35 to −0.15)")
    assert page.inner_text(".totals div:last-child").split()[:4] == ["1", "of", "1", "quote"]
    assert "worse on 1" in page.inner_text("#verdicts")
    assert "shaky-model against steady-model" in page.inner_text("#verdicts")
    assert "One had four tries." in page.inner_text(".flag:visible")
    page.select_option("#comparison select >> nth=0", label="shaky-model")
    assert page.locator(f"{row} .better").count() == 2
    page.select_option("#comparison select >> nth=1", "mid_bar")
    assert not page.locator(f"{row} .better").count()  # two prompts prove nothing
    assert "validation 2.500" in page.inner_text("#curves")
    assert "CC-BY-NC-4.0" in page.inner_text("#provenance")


def test_samples_are_worst_first_and_can_be_sorted_and_found_even_on_a_phone(page):
    assert ids(page)[:3] == ["lost", "steady-model-1", "shaky-model-4"]
    page.click("#list th >> text=Density")
    assert ids(page)[0].endswith("-4") and ids(page)[-1] == "lost"
    page.click("#list th >> text=Density")
    assert ids(page)[0].endswith("-0") and ids(page)[-1] == "lost"
    page.fill("[type=search]", "ÉTUDE 3")
    assert len(ids(page)) == 3
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_roll_is_marked_and_the_playhead_follows_the_audio(page):
    seconds = page.evaluate("shown.view.end")
    for selector, span_s in (
        (".track .join", [0, JOIN_S]),
        (".track .pedal span", [0.5, 1.5]),
        (".track .quoted", [2, 4]),
        (".track .chords >> text=G7", [1.5, 2]),
    ):
        assert np.multiply(share_of_track(page, selector), seconds) == pytest.approx(
            span_s, abs=0.03
        )
    assert page.evaluate("$('canvas').getContext('2d').getImageData(0, 0, 2, 1).data[3]") == 255
    page.click(".track .roll")
    page.click("#play")
    page.wait_for_function(f"() => audio.currentTime > {seconds / 2 + 0.3}")
    page.click("#play")
    page.wait_for_selector("#play >> text=Play")
    time_s = page.evaluate("audio.currentTime")
    assert share_of_track(page, "#playhead")[0] * seconds == pytest.approx(time_s, abs=0.1)
    page.click(".peers >> text=human")
    page.wait_for_function(f"() => shown.view && Math.abs(audio.currentTime - {time_s}) < 0.1")
    page.reload()
    assert page.get_attribute(".chosen", "data-id") == "human-1"


def test_a_song_has_a_timeline_and_stems(page):
    page.click("#tasks >> text=Songs")
    assert "Not measured: Its weights are not here." in page.inner_text("[data-measure=clap]")
    assert not page.locator(".flag:visible").count()
    page.wait_for_selector(".track .lyrics")
    assert page.locator(".track .lane span").all_text_contents()[:6] == [
        *("verse", "chorus", "Am7", "N.C.", "晚风", MARKUP)
    ]
    page.evaluate("seek(2.5)")
    page.click("#stems >> text=Vocal")
    page.wait_for_function("() => audio.readyState > 0 && audio.currentSrc.endsWith('vocal.mp3')")
    assert page.evaluate("position()") == pytest.approx(2.5, abs=0.05)
    assert page.inner_text("#line") == MARKUP
    page.click(".peers >> text=shaky-model")
    page.wait_for_function("() => shown.view?.stems.length === 1")


def test_text_stays_text_in_the_page_and_in_csv(page, tmp_path):
    assert page.inner_text("h1") == MARKUP and not page.locator("img").count()
    text = downloaded(page, "#export", tmp_path / "samples.csv").read_text("utf-8-sig")
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(text))}
    assert rows["human-0"]["title"] == f"'{MARKUP}" and rows["human-2"]["title"] == "Étude 2"
    text = downloaded(page, "#comparison button", tmp_path / "systems.csv").read_text("utf-8-sig")
    assert list(csv.DictReader(io.StringIO(text)))[1]["difference"] == "-0.25"
