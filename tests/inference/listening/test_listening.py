"""All the ratings here are simulated."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from browser import chromium, downloaded, opened
from small_batch import SYSTEMS, write_small_batch
from typer.testing import CliRunner

from notelake.cli.main import app
from notelake.inference.batch.folder import read_batch
from notelake.inference.listening.answers import Answers
from notelake.inference.listening.build import make_test
from notelake.inference.listening.clips import LUFS
from notelake.inference.listening.design import CHECK, JOIN, choose_rounds, plan_trials
from notelake.inference.listening.key import read_key
from notelake.inference.listening.reliability import krippendorff_alpha
from notelake.inference.listening.results import analyse, import_ratings
from notelake.inference.report.page import write_report
from notelake.inference.song.mix import loudness_lufs
from notelake.music.audio import SAMPLE_RATE, read_audio
from notelake.support.errors import NotelakeError

STEADY, SHAKY, HUMAN = SYSTEMS
WORTH = {HUMAN: 80, STEADY: 60, SHAKY: 40}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("listening")
    write_small_batch(folder / "batch", n_prompts=2)
    make_test(folder / "batch", folder / "paired", "paired", "continue", [STEADY, HUMAN], 1)
    make_test(folder / "batch", folder / "mushra", "mushra", n_prompts=1)
    write_report(folder / "batch")  # once, so that importing ratings finds its sound
    return folder


@pytest.fixture
def own(made, tmp_path):
    return shutil.copytree(made, tmp_path / "own")


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def simulated(key, number, worth=WORTH, noise=12, is_musician=False):
    chance, scores = np.random.default_rng(number), {}
    for trial in key.trials:
        felt = [-50 if c.is_anchor else worth[c.system] for c in trial.clips]
        felt += chance.normal(0, noise, len(felt))
        given = np.clip(felt, 0, 100) if key.kind == "mushra" else 100 * (felt == felt.max())
        scores[trial.id] = {c.name: int(s) for c, s in zip(trial.clips, given, strict=True)}
    return Answers(key.id, f"{number:010x}", is_musician, True, len(scores), scores)


def saved(path, answers, **changes):
    path.write_text(json.dumps({"format": 1, **vars(answers), **changes}))
    return path


def larger(made, kind, n_prompts=10):
    """A key without sound. Its names, which decide the order of the raters' noise, are seeded."""
    sample = next(s for s in read_batch(made / "batch").samples if s.task == "continue")
    rounds = [
        tuple(replace(sample, id=f"{name}{n}", system=name, item=str(n)) for name in SYSTEMS)
        for n in range(n_prompts)
    ]
    key = read_key(made / kind)
    chance = random.Random(0)
    with patch("secrets.token_hex", lambda n_bytes: chance.randbytes(n_bytes).hex()):
        return replace(key, systems=list(SYSTEMS), trials=plan_trials(rounds, kind, 0))


@pytest.mark.parametrize("kind", ["paired", "mushra"])
def test_nothing_that_raters_get_gives_a_system_away(made, kind):
    key, files = read_key(made / kind), [p for p in (made / kind).rglob("*") if p.is_file()]
    everything = b"".join(path.name.encode() + path.read_bytes() for path in files).lower()
    for word in (*SYSTEMS, "anchor", "prompt-", "tude", '"role"', "notelake"):
        assert word.encode() not in everything
    assert len({path.stat().st_mtime_ns for path in files}) == 1
    assert len({path.read_bytes() for path in files}) == len(files)
    for trial in key.trials:
        paths = [made / kind / "clips" / f"{clip.name}.mp3" for clip in trial.clips]
        assert len({path.stat().st_size for path in paths}) == 1
        levels = [loudness_lufs(read_audio(path)) for path in paths]
        assert np.ptp(levels) < 0.3 and levels[0] == pytest.approx(LUFS, abs=0.7)


def test_the_join_is_asked_first_and_the_anchor_is_the_spoiled_reference(made):
    key = read_key(made / "mushra")
    assert [question["id"] for question in key.questions] == [JOIN, "continue", "song"]
    join, whole = (next(t for t in key.trials if t.question == q) for q in (JOIN, "continue"))
    assert (join.mark_s, join.seconds, whole.seconds) == (1, 3, 5)
    reference, anchor = (
        read_audio(made / "mushra" / "clips" / f"{clip.name}.mp3")[:, 0]
        for clip in sorted(whole.clips, key=lambda clip: clip.is_anchor)
        if clip.system == HUMAN
    )
    before, after = (
        np.corrcoef(reference[part], anchor[part])[0, 1]
        for part in (slice(SAMPLE_RATE), slice(2 * SAMPLE_RATE, None))
    )
    assert before > 0.98 and after < 0.5


def test_samples_are_drawn_by_the_seed_from_requests_that_all_answered(made):
    batch = read_batch(made / "batch")
    drawn = [choose_rounds(batch, "continue", [], 1, seed) for seed in range(8)]
    assert {rounds[0][0].item for rounds, _ in drawn} == {"prompt-0", "prompt-1"}
    assert {(len(rounds[0]), n_left_out) for rounds, n_left_out in drawn} == {(3, 1)}
    assert choose_rounds(batch, "continue", [], 1, 3) == drawn[3]
    places = Counter(
        t.clips[0].is_anchor
        for _ in range(20)
        for t in plan_trials(drawn[0][0], "paired", 0)
        if t.role == CHECK
    )
    assert min(places[True], places[False]) > 15


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"systems": [STEADY]}, "needs two systems"),
        ({"systems": ["other"]}, "no system other"),
        ({"task": "hum"}, "no task hum"),
        ({"seconds": float("nan")}, "from 2 to 600"),
        ({"n_prompts": 0}, "at least one"),
    ],
)
def test_bad_options_leave_nothing_behind(made, tmp_path, options, words):
    with pytest.raises(NotelakeError, match=words):
        make_test(made / "batch", tmp_path / "test", **options)
    assert not list(tmp_path.iterdir())


def test_a_test_is_frozen(own):
    test, key = own / "mushra", read_key(own / "mushra")
    assert make_test(own / "batch", test, "mushra", n_prompts=1).key == key
    with pytest.raises(NotelakeError, match="frozen"):
        make_test(own / "batch", test, "mushra", n_prompts=2)
    for path, old, new in (
        (test / "index.html", b"How well", b"How badly"),
        (next((test / "clips").iterdir()), b"\xff", b"\xfe"),
        (own / "mushra-key" / "key.json", b"0.15", b"0.95"),
    ):
        data = path.read_bytes()
        path.write_bytes(data.replace(old, new, 1))
        with pytest.raises(NotelakeError, match="changed since the test was frozen"):
            read_key(test)
        path.write_bytes(data)
    shutil.rmtree(test)
    with pytest.raises(NotelakeError, match="only key"):
        make_test(own / "batch", test)


def test_duplicates_count_once_and_damaged_files_are_named(own, tmp_path):
    key, inbox = read_key(own / "mushra"), tmp_path / "inbox"
    first, second = simulated(key, 1), simulated(key, 2)
    trial, scores = next(iter(first.scores.items()))
    inbox.mkdir()
    text = saved(inbox / "a.json", first).read_text()
    (inbox / "a (1).json.txt").write_text(text, "utf-16")
    saved(inbox / "early.json", first, revision=1, scores={trial: scores})
    saved(inbox / "b.json", second)
    (inbox / "cut.json").write_text(text[:200])
    (inbox / "empty.json").touch()
    saved(inbox / "other.json", second, test="0" * 24)
    saved(inbox / "newer.json", second, format=2)
    saved(inbox / "range.json", second, scores={trial: dict.fromkeys(scores, 101)})
    saved(inbox / "unasked.json", second, scores={"x": scores})
    saved(inbox / "path.json", second, rater="../x")
    saved(inbox / "torn.json", second, is_musician=True)

    result = CliRunner().invoke(app, ["ratings", str(own / "mushra"), str(inbox)])
    assert result.exit_code == 1 and "2 raters (2 new)" in result.output
    for name in ("cut", "empty", "other", "newer", "range", "unasked", "path", "torn"):
        assert f"Refused: {inbox / name}.json" in result.output
    later = import_ratings(own / "mushra", [saved(tmp_path / "c.json", simulated(key, 3))])
    assert later.imported.raters[:2] == [first, second] and later.imported.n_new == 1
    assert key.id in later.report.read_text() and "Krippendorff" in later.page.read_text()
    n_rows = len((own / "mushra-key" / "ratings.csv").read_text().splitlines())
    assert n_rows == 1 + 3 * sum(len(trial.clips) for trial in key.trials)


@pytest.mark.parametrize("kind", ["paired", "mushra"])
def test_preferences_are_recovered_by_group_and_guessers_are_left_out(made, kind):
    key, indifferent = larger(made, kind), WORTH | {STEADY: 50, SHAKY: 50}
    raters = [simulated(key, n, is_musician=True) for n in range(8)]
    raters += [simulated(key, n, indifferent) for n in range(8, 16)]
    results = analyse(key, raters + [simulated(key, n, noise=1e5) for n in range(16, 20)])
    assert [rater["code"] for rater in results["raters"] if not rater["excluded"]][:16] == [
        rater.rater for rater in raters
    ]
    assert results["groups"]["all"] <= 18  # a guesser may be lucky
    question = analyse(key, raters)["questions"][0]
    pairs = {(pair["first"], pair["second"]): pair for pair in question["preferences"]}
    assert set(pairs) == {(HUMAN, STEADY), (HUMAN, SHAKY), (STEADY, SHAKY)}
    musicians, others = (pairs[STEADY, SHAKY]["estimates"][g] for g in ("musicians", "others"))
    assert 0.5 < musicians.low < 0.88 < musicians.high and others.low < 0.5 < others.high
    assert pairs[HUMAN, SHAKY]["is_clear"] and 0.3 < question["alpha"]["musicians"] < 0.9
    if kind == "mushra":
        assert [score["system"] for score in question["scores"]][::3] == [HUMAN, "Anchor (spoiled)"]
        assert question["scores"][0]["estimates"]["all"].mean == pytest.approx(80, abs=3)


def test_equal_systems_show_no_agreement_and_unanimity_is_not_certainty(made):
    key = larger(made, "paired", 5)
    equal = analyse(key, [simulated(key, n, dict.fromkeys(WORTH, 50)) for n in range(10)])
    assert abs(equal["questions"][0]["alpha"]["all"]) < 0.15
    assert not any(pair["is_clear"] for pair in equal["questions"][0]["preferences"])
    sure = analyse(key, [simulated(key, n, noise=0) for n in range(2)])
    share = sure["questions"][0]["preferences"][0]["estimates"]["all"]
    assert (share.mean, share.high) == (1, 1) and share.low < 0.75
    assert all(r["n_alike"] == r["n_repeats"] == 3 for r in sure["raters"])
    assert not analyse(key, [simulated(key, 0, dict.fromkeys(WORTH, -500))])["questions"]


def test_alpha_is_as_defined_by_its_pairs():
    scores = np.random.default_rng(0).normal(size=(4, 9)) + np.arange(9)
    scores[0, :3] = scores[1:, 0] = scores[2:, 1] = np.nan
    units = [unit for column in scores.T if len(unit := column[~np.isnan(column)]) > 1]
    every = np.concatenate(units)
    observed = sum((np.subtract.outer(u, u) ** 2).sum() / (len(u) - 1) for u in units)
    expected = (np.subtract.outer(every, every) ** 2).sum() / (len(every) - 1)
    assert krippendorff_alpha(scores) == pytest.approx(1 - observed / expected)


def begin(page):
    page.check("[name=musician] >> nth=0")
    page.check("[name=headphones] >> nth=0")
    page.click("#start")
    page.evaluate("audio.defaultPlaybackRate = 16")


def hear_all(page):
    return page.evaluate("""async () => {
        const clips = [...document.querySelectorAll(".clip")], deadline = Date.now() + 30000;
        if (!$("#next").disabled) throw Error("An unheard question can be skipped.");
        for (const clip of clips) {
            clip.querySelector("button").click();
            while (!clip.querySelector(".heard").textContent && Date.now() < deadline)
                await new Promise((wake) => setTimeout(wake, 20));
        }
        return clips.map((clip) => clip.dataset.clip);
    }""")


def test_a_rater_chooses_takes_a_break_and_downloads(browser, own):
    key, orders = read_key(own / "paired"), []
    worth = {c.name: WORTH[c.system] * (not c.is_anchor) for t in key.trials for c in t.clips}
    with opened(browser, own / "paired" / "index.html") as page:
        begin(page)
        width = page.locator(".track >> nth=0").bounding_box()["width"]
        page.click(".track >> nth=0", position={"x": width - 20, "y": 5})
        page.wait_for_function("() => audio.ended")
        assert not page.inner_text(".heard >> nth=0")  # skipping to the end is not listening
        assert page.is_disabled(".choices button >> nth=0")
        for number in range(len(key.trials)):
            if number == 2:
                page.reload()
                page.evaluate("audio.defaultPlaybackRate = 16")
                page.click("h1")
            first, second = hear_all(page)
            page.dispatch_event(
                f".choices button >> nth={2 * (worth[second] > worth[first])}", "click"
            )
            page.dispatch_event("#next", "click")
        answers = downloaded(page, "#download", own / "answers.json")
        orders.append(page.evaluate("JSON.stringify(rater.order)"))
        page.click("text=another listener")
        begin(page)
        assert page.evaluate("JSON.stringify(rater.order)") not in orders
    found = import_ratings(own / "paired", [answers])
    assert found.results["groups"] == {"all": 1, "musicians": 1, "others": 0}
    with opened(browser, found.report) as page:
        assert page.inner_text("#listening").count(f"human over {STEADY}") == 2
        assert "100%" in page.inner_text("#listening .mean >> nth=0")


def test_a_rater_scores_with_sliders_and_stops_early(browser, own):
    with opened(browser, own / "mushra" / "index.html") as page:
        begin(page)
        given = {clip: 10 * place for place, clip in enumerate(hear_all(page))}
        for clip, score in given.items():
            page.fill(f"[data-clip='{clip}'] input", str(score))
        page.click("#next")
        page.click("text=Stop and download")
        answers = downloaded(page, "#download", own / "answers.json")
    found = import_ratings(own / "mushra", [answers])
    assert list(found.imported.raters[0].scores.values()) == [given]
    assert found.results["raters"][0]["excluded"] == "answered too few checks"
