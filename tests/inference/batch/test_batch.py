"""Whole batches. Most leave out the report, whose sound takes longer than all the rest."""

import shutil
from dataclasses import replace

import pytest
from lakes import notelake, one, rows
from pianist import changed, performance, scrambled
from small_cadence import waltz
from songs import TWINKLE_WORDS, saved, song_of

from notelake.catalog.lake import open_lake
from notelake.catalog.lineage import lineage
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.features.analysis.whole import prefix_of
from notelake.inference.batch import judges, naming, piano, run
from notelake.inference.batch.catalogue import MEASURES
from notelake.inference.batch.checkpoints import Checkpoint, Checkpoints
from notelake.inference.batch.cuts import excerpt
from notelake.inference.batch.folder import read_batch
from notelake.inference.batch.gathering import Settings, held_out_of
from notelake.inference.batch.held_out import HeldOut
from notelake.inference.batch.jobs import Job
from notelake.inference.batch.run import run_batch
from notelake.inference.batch.scores import with_scores
from notelake.music.audio import SAMPLE_RATE, read_audio, write_audio
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import write_midi
from notelake.support.errors import NotelakeError
from notelake.support.provenance import made_from, part_provenance

PIECE = performance()
JOBS = "task,prompt,at,seconds,bars,title\ncontinue,a.mid,5.1,3,,=1+1\ncontinue,a.mid,9.1,3,,\n"
NO_SEARCH = {"skip": ["memorisation"]}


@pytest.fixture
def without_report(monkeypatch):
    monkeypatch.setattr(run, "write_report", lambda folder: folder / "report.html")


@pytest.fixture
def go(tmp_path, without_report):
    write_midi(PIECE, tmp_path / "a.mid")

    def go(text=JOBS, out="out", **options):
        (tmp_path / "jobs.csv").write_text(text)
        return run_batch(tmp_path / "jobs.csv", out=tmp_path / out, **NO_SEARCH | options)

    return go


def of(finished, system):
    return [sample for sample in finished.batch.samples if sample.system == system]


def takes(finished):
    batch = finished.batch
    return {s.id: (batch.path / s.midi).read_bytes() for s in batch.samples}


def test_the_command_records_failures_and_leaves_a_report(tmp_path):
    write_midi(PIECE, tmp_path / "a.mid")
    (tmp_path / "bad.mid").write_text("no music")
    bad = "continue,bad.mid,1\ncontinue,gone.mid,1\ncontinue,a.mid,900\ncontinue\n"
    (tmp_path / "jobs.csv").write_text(f"task,prompt,at\ncontinue,a.mid,1.1\n{bad}")
    said = notelake("batch", tmp_path / "jobs.csv", "--seconds", 1, "--out", tmp_path / "out")
    assert "2 samples; 4 failed" in said and "gone.mid: No such file" in said
    batch = read_batch(shutil.move(tmp_path / "out", tmp_path / "mailed"))
    made, *failed, human = batch.samples
    assert all(s.error and "Error" not in s.error and not s.measures for s in failed)
    assert (batch.path / "report.html").is_file() and (batch.path / made.plan).is_file()
    assert len(batch.similarity(made)) == len(made.bar_lines_s) - 1
    assert (human.system, human.item, human.seconds) == ("human", made.item, pytest.approx(1))
    assert human.measures["held_notes_kept"] == 1 and "quoted" in made.not_measured


def test_a_stopped_batch_is_resumed_and_extended_but_not_overwritten(go, monkeypatch, tmp_path):
    whole, perform, calls = go(out="whole", seeds=2, batch_size=1), piano.perform, []

    def stopping(player, requests):
        calls.append(len(requests))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return perform(player, requests)

    monkeypatch.setattr(piano, "perform", stopping)
    with pytest.raises(KeyboardInterrupt):
        go(batch_size=1)
    assert go(batch_size=1).n_earlier >= 1 and len(calls) == 3
    grown = go(seeds=2, batch_size=1)
    assert grown.n_earlier == 4 and takes(grown) == takes(whole)
    (grown.batch.path / grown.batch.samples[0].midi).unlink()
    assert go(seeds=2).n_earlier == 5
    with pytest.raises(NotelakeError, match="2 of its samples"):
        go()
    monkeypatch.setattr(naming, "version", lambda package: "99")
    with pytest.raises(NotelakeError, match="another version of notelake: 6 of"):
        go(seeds=2)
    assert go(overwrite=True).n_earlier == 0 and len([*tmp_path.glob("out/samples/*")]) == 4
    with pytest.raises(NotelakeError, match="other files"):
        go(out="", overwrite=True)


def test_calls_are_batched_and_one_bad_request_spoils_no_other(go, monkeypatch):
    perform, sizes = piano.perform, []

    def picky(player, requests):
        sizes.append(len(requests))
        if len(sizes) <= 2:
            raise FloatingPointError("overflow")
        return perform(player, requests)

    monkeypatch.setattr(piano, "perform", picky)
    monkeypatch.setattr("notelake.support.parallel.N_CORES", 1)
    samples = of(go(JOBS + "continue,a.mid,3,1\n"), "starter")
    assert sizes == [3, 1, 1, 1]
    assert [s.error for s in samples] == [None, None, "FloatingPointError: overflow"]


def test_a_cluster_gives_the_same_music(go):
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        there = go(out="there", scheduler=cluster.scheduler_address, batch_size=1)
    assert takes(there) == takes(go(batch_size=1))


def test_outside_systems_are_measured_alike_and_unequal_terms_are_flagged(go, tmp_path):
    files = {
        "fair/a-at-5.1.mid": prefix_of(PIECE, 8.1),
        "fair/A at 9.1.MID": changed(prefix_of(PIECE, 12.1), onset_us=lambda t: t + 1e6),
        "fair/stray.mid": PIECE,
        "loose/a-at-5.1/1.mid": scrambled(excerpt(PIECE, 20, 30)),
        "loose/a-at-5.1_2.mid": scrambled(excerpt(PIECE, 22, 32)),
    }
    for name, piece in files.items():
        write_midi(piece, tmp_path / name)
    done = go(
        outside={name: tmp_path / name for name in ("fair", "loose")}, candidates={"loose": 4}
    )
    assert read_midi(tmp_path / "out/prompts/a-at-5.1.mid").seconds == pytest.approx(5.1)
    delayed, same = of(done, "fair")
    assert same.measures == of(done, "human")[0].measures and delayed.options["prompt_kept"] == 1
    assert of(done, "loose")[0].seconds == pytest.approx(10, abs=0.05)
    assert of(done, "fair")[0].provenance.license_tier == "unknown"
    flags = done.batch.flags
    assert {flag.kind for flag in flags} == {"prompts", "length", "budget"}
    assert all("loose" in flag.systems for flag in flags)
    for words in ("nothing for 1 of the 2", "lacks the prompt", "fair 1, loose 8"):
        assert any(words in flag.message for flag in flags)
    assert "stray.mid" in done.notices[0]
    with pytest.raises(NotelakeError, match=r"as a-at-5\.1\.mid would be"):
        go(outside={"none": tmp_path / "out/samples"})


def test_imported_scores_become_columns_and_stay(go, tmp_path):
    first, second = of(go(), "starter")
    (tmp_path / "apa.csv").write_text("system;item;APA;Density\nHuman;A-at-5.1;5,0E-01;2\nx;y;1;1")
    (tmp_path / "eval.json").write_text(f'{{\n"{second.id}.wav": {{"Coherence": 3.5}}\n}}')
    assert "1 of 2 rows" in go(scores=[tmp_path / "apa.csv", tmp_path / "eval.json"]).notices[0]
    again = go()
    assert [m.name for m in again.batch.measures[-3:]] == ["apa", "apa_density", "coherence"]
    assert of(again, "human")[0].measures["apa"] == 0.5
    assert [s.measures.get("coherence") for s in of(again, "starter")] == [None, 3.5]
    assert (
        f"{first.id},starter,continue,a-at-5.1,'=1+1,"
        in (tmp_path / "out/measures.csv").read_text()
    )
    for cells, words in (("4;1", "2 samples fit"), ("4,5;1.200", "between thousands")):
        (tmp_path / "vague.csv").write_text(f"item;mos;n\na-at-5.1;{cells}")
        with pytest.raises(NotelakeError, match=words):
            with_scores(again.batch.samples, tmp_path / "vague.csv")


def test_a_lake_gives_prompts_and_humans_and_follows_what_is_made(
    example_build, example_run, tmp_path, without_report
):
    lake, out = shutil.copytree(example_build / "lake", tmp_path / "lake"), tmp_path / "out"
    options = {"limit": 1, "bars": [2], "seconds": 2, "checkpoints": [example_run.location]}
    with pytest.raises(NotelakeError, match=r"no split named other\. Choose with --split: main"):
        run_batch(lake, out=out, split="other")
    with pytest.raises(NotelakeError, match="typo does not exist"):
        run_batch(lake, out=out, checkpoints=["starter", "typo"])
    assert not out.exists()
    done = run_batch(lake, out=out, **options)
    ours, humans = of(done, "run"), of(done, "human")
    assert [s.item for s in ours] == [s.item for s in humans] and not any(s.error for s in ours)
    assert any("come from few works (1)" in notice for notice in done.notices)
    assert {"bar_line", "mid_bar", "under_sustain"} <= {s.cut for s in ours}
    assert len(humans[-1].bar_lines_s) == 3 and "quoted" in ours[0].measures
    assert done.batch.systems[0].curves[example_run.provenance.artifact_id]
    query = "SELECT DISTINCT part FROM generations JOIN splits ON piece_id = prompt_piece_id"
    assert rows(lake, query) == [("test",)]
    query = "SELECT DISTINCT checkpoint_id, shards_ids FROM generations WHERE system = 'run'"
    trained = example_run.provenance
    assert rows(lake, query) == [(trained.artifact_id, [trained.parents[0].artifact_id])]
    query = f"SELECT value FROM measures WHERE sample_id = '{ours[0].id}' AND measure = 'density'"
    assert one(lake, query) == ours[0].measures["density"]
    assert set(lineage(lake, out / ours[0].midi)["part"].to_pylist()) == {"prompt", "train"}

    n_commits = len(open_lake(lake).snapshot().history)
    assert run_batch(lake, out=out, **options).n_earlier == len(done.batch.samples)
    assert len(open_lake(lake).snapshot().history) == n_commits

    prompt = one(lake, f"SELECT prompt_piece_id FROM generations WHERE sample_id = '{ours[0].id}'")
    affected = block(lake, prompt, "asked to").affected["name"].to_pylist()
    assert {str(out), str(out / ours[0].midi), str(out / humans[0].midi)} <= set(affected)
    run_batch(lake, out=out, overwrite=True, tasks=["compose"], **options)
    assert one(lake, f"SELECT count(*) FROM generations WHERE batch = '{out}'") == 2
    query = f"SELECT count(*) FROM lineage WHERE piece_id = '{prompt}' AND part = 'prompt' AND is_present"
    assert one(lake, query) == 0


def test_every_family_is_heard_before_any_is_heard_twice(example_build, tmp_path, monkeypatch):
    monkeypatch.setattr("notelake.inference.batch.held_out.CUTS", ["bar_line"])
    held_out = HeldOut(
        open_lake(example_build / "lake").snapshot(), "main", "train", None, tmp_path
    )
    prompts = held_out.continuations(4, 2)
    humans = held_out.humans([Job("compose", {"bars": 2})] * 4)
    for jobs in (prompts, humans):
        assert len({job.title for job in jobs}) == 4


def test_sequenced_piano_serves_where_nothing_was_performed(add, lake, tmp_path, monkeypatch):
    monkeypatch.setattr("notelake.inference.batch.held_out.CUTS", ["bar_line"])
    add({"waltz.mid": waltz(8)})
    split(lake, "other")
    shards = replace(part_provenance("", "open", [], [], []), kind="shards", lake=str(lake))
    trained = made_from("checkpoint", [replace(shards, details={"split": "other"})], {})
    monkeypatch.setattr(Checkpoints, "of", lambda *_: Checkpoint(trained, []))
    held_out = held_out_of(lake, Settings(part="train", limit=1), Checkpoints(), tmp_path)
    assert held_out.split == "other" and len(held_out.continuations(1, 2)) == 1
    assert "sequenced solo piano" in held_out.notices[0]


def test_a_prompt_from_the_training_data_is_found_out(example_build, example_run, go, tmp_path):
    lake = shutil.copytree(example_build / "lake", tmp_path / "lake")
    query = (
        "SELECT bytes FROM originals JOIN splits USING (piece_id) JOIN pieces USING (piece_id) "
        "WHERE part = 'train' AND is_solo_piano ORDER BY n_notes DESC, piece_id LIMIT 1"
    )
    (tmp_path / "seen.mid").write_bytes(one(lake, query))
    jobs = "task,prompt,at,seconds,output,system\ncontinue,seen.mid,2,1\n"
    jobs += "continue,seen.mid,2,99,seen.mid,human"
    done = go(jobs, lake=lake, skip=[], checkpoints=[example_run.location])
    assert of(done, "human")[0].matches[0].is_quote and of(done, "run")[0].measures["quoted"] == 0
    assert any("not held out" in flag.message for flag in done.batch.flags)


def test_songs_are_measured_and_a_missing_model_says_why(go, tmp_path, monkeypatch):
    saved(tmp_path / "tune.mid", song_of(tempo=160.0))
    (tmp_path / "words.txt").write_text(TWINKLE_WORDS)
    jobs = "task,prompt,lyrics,style,intro_bars\nsong,tune.mid,words.txt,rock,1"
    options = {"skip": ["whisper", "audiobox"], "clap_model": str(tmp_path)}
    [song] = go(jobs, **options).batch.samples
    assert min(song.measures[name] for name in ("rhythm_f1", "chord_f1", "in_tune")) > 0.75
    assert min(song.measures[name] for name in ("planning_s", "singing_s", "backing_s")) > 0
    assert "could not be loaded" in song.not_measured["clap"]
    assert song.not_measured["quality"] == "Left out by --skip audiobox."
    assert {*song.measures, *song.not_measured} == {
        n for n, m in MEASURES.items() if "song" in m.tasks
    }

    theirs = shutil.copytree(tmp_path / "out" / song.song, tmp_path / "flat" / "tune")
    for path in theirs.glob("*.wav"):  # a semitone lower, and as much slower
        write_audio(path, read_audio(path), round(SAMPLE_RATE / 2 ** (1 / 12)))
    monkeypatch.setattr(judges.Judge, "load", lambda *_: None)
    monkeypatch.setattr(judges.Judge, "_values", lambda _, home, style: [len(style)])
    done = go(jobs, outside={"flat": tmp_path / "flat"}, **options)
    ours, flat = done.batch.samples
    assert done.n_earlier == 1 and ours.measures == song.measures | {"clap": 4}
    assert ours.not_measured.keys() == song.not_measured.keys() - {"clap"}
    for name in ("rhythm_f1", "key_accuracy", "chord_f1", "in_tune"):
        assert flat.measures[name] < song.measures[name] - 0.3
