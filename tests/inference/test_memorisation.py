import csv
import hashlib
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from lakes import rows
from midi_files import piano, random_piece, write_folder
from typer.testing import CliRunner

from notelake.catalog.corrections import relicense
from notelake.catalog.generations import record_batch
from notelake.catalog.lake import open_lake
from notelake.catalog.takedown import block
from notelake.cli.quote_commands import app
from notelake.features.build import build
from notelake.inference.memorisation import index_files
from notelake.inference.memorisation.evidence import flag_evidence
from notelake.inference.memorisation.files import check_files
from notelake.inference.memorisation.quotes import find_quotes, open_index
from notelake.ingest.run import ingest
from notelake.music.midi_writer import midi_bytes
from notelake.support.errors import NotelakeError
from notelake.support.provenance import made_from, read_provenance, write_provenance
from notelake.support.store import store_at
from notelake.training.checkpoints import Checkpoint, write_checkpoint

SCALE = [(125 * i, 100, 40 + i, 64) for i in range(60)]


def notes_of(seed, start_s=0, end_s=60, to_s=0, semitones=0, speed=1):
    """Rows for `piano`: a wandering line over a slow bass."""
    line = random_piece(seed).notes
    onset, pitch = line.onset_us / 1000, line.pitch.astype(int) + 24
    bass = np.random.default_rng(seed).integers(30, 48, len(onset[::4]))
    onset, pitch = np.append(onset, onset[::4]), np.append(pitch, bass)
    kept = (1000 * start_s <= onset) & (onset < 1000 * end_s)
    onset = (onset[kept] - 1000 * start_s) / speed + 1000 * to_s
    return np.column_stack([onset, 80 + 0 * onset, pitch[kept] + semitones, 64 + 0 * onset])


def quoting(seed, spoil=lambda notes: notes, **change):
    """Its seconds 16 to 32, which are bars 9 to 16, from second 10 of other music."""
    quotation = spoil(notes_of(seed, 16, 32, to_s=10, **change))
    return piano(np.vstack([notes_of(900, 0, 9), quotation, notes_of(901, 0, 9, to_s=36)]))


def built(folder, seeds):
    files = {f"{seed}.mid": piano(notes_of(seed)) for seed in seeds}
    source = write_folder(folder / "songs", files)
    build(folder / "lake", source, out=folder / "shards", license="CC-BY-4.0", rights="cleared")
    return made_from("checkpoint", [read_provenance(store_at(folder / "shards"))], {})


def seed_in(folder, part):
    query = f"SELECT path FROM files JOIN splits USING (piece_id) WHERE part = '{part}' ORDER BY 1"
    return int(rows(folder / "lake", query)[0][0].removesuffix(".mid"))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("quotes")


@pytest.fixture(scope="module")
def checkpoint(home):
    return built(home, range(24))


@pytest.fixture(scope="module")
def index(checkpoint):
    return open_index(checkpoint, None)


@pytest.fixture(scope="module")
def seed(home, checkpoint):
    return seed_in(home, "train")


def without_lake(made):
    return replace(made, lake=None, parents=[without_lake(parent) for parent in made.parents])


def generation(path, piece, checkpoint, at_s):
    path.write_bytes(data := midi_bytes(piece))
    details = {"at_s": at_s, "sha256": hashlib.sha256(data).hexdigest()}
    made = made_from("generation", [checkpoint], details)
    write_provenance(store_at(path.parent), made, f"{path.name}.provenance.json")
    return path


def test_an_exact_quotation_is_named_and_placed_on_both_sides(index, seed):
    quotes = find_quotes(index, quoting(seed))
    [match] = quotes.matches
    assert quotes.is_flagged and match.is_exact and 0.4 < quotes.share < 0.55
    assert (match.path, match.license, match.license_tier) == (
        f"songs/{seed}.mid",
        "CC-BY-4.0",
        "open",
    )
    assert (match.semitones, match.tempo_ratio) == (0, 1)
    assert (match.first_bar, match.last_bar) == (6, 13)
    assert (match.source_first_bar, match.source_last_bar) == (9, 16)
    assert match.source_start_s - match.start_s == pytest.approx(6, abs=0.005)
    assert find_quotes(index, quoting(seed), 0, np.arange(0, 60, 4)).matches[0].first_bar == 3


@pytest.mark.parametrize(("semitones", "speed"), [(-5, 1), (0, 0.7), (3, 1.4), (0, 1)])
def test_a_loosely_played_quotation_is_found_in_any_key_and_tempo(index, seed, semitones, speed):
    def loosely(notes):
        notes[:, 0] += np.random.default_rng(0).normal(0, 15, len(notes))
        notes[7::25, 2] += 1
        return np.delete(notes, slice(19, None, 25), axis=0)

    [match] = find_quotes(index, quoting(seed, loosely, semitones=semitones, speed=speed)).matches
    assert match.is_flagged and not match.is_exact and match.path == f"songs/{seed}.mid"
    assert match.semitones == semitones and match.tempo_ratio == pytest.approx(speed, rel=0.01)


def test_a_tune_is_found_over_a_new_accompaniment(lake, add):
    chance = np.random.default_rng(1)
    onsets = np.cumsum(chance.choice([250, 500, 750], 60))
    tune = [
        (at, 250, pitch, 64) for at, pitch in zip(onsets, chance.integers(72, 80, 60), strict=True)
    ]
    add({"tune.mid": piano(tune)})
    beneath = [(at, 100, chance.integers(36, 58), 64) for at in range(0, onsets[-1], 125)]
    [match] = find_quotes(open_index(None, lake), piano(tune + beneath)).matches
    assert match.is_flagged and match.is_tune_only and match.n_notes == 60


def test_other_music_a_prompt_and_two_bars_are_not_flagged(home, index, seed):
    for other in (seed_in(home, "test"), *range(100, 110)):
        assert not find_quotes(index, piano(notes_of(other))).is_flagged
    assert not find_quotes(index, quoting(seed), from_s=26).is_flagged
    short = find_quotes(index, piano(notes_of(seed, 16, 20)))
    assert (short.is_flagged, short.share, short.matches[0].path) == (False, 0, f"songs/{seed}.mid")
    assert find_quotes(index, piano([]), 1e30).matches == []


def test_a_shared_scale_or_ostinato_is_no_quotation(lake, add):
    ostinato = [(250 * i, 100, (48, 52, 55, 52)[i % 4], 64) for i in range(64)]
    add({"scale.mid": piano(SCALE), "ostinato.mid": piano(ostinato)})
    for notes in (SCALE, ostinato):
        [match] = find_quotes(open_index(None, lake), piano(notes)).matches
        assert match.n_notes == len(notes) and not match.is_flagged
    assert flag_evidence(10**9) > flag_evidence(10**7) == flag_evidence(1000)


def test_every_stage_and_parent_counts_and_one_out_of_reach_is_told(tmp_path, checkpoint, seed):
    shards = built(tmp_path, range(50, 54)).parents[0]
    later, its_seed = made_from("checkpoint", [shards, checkpoint], {}), seed_in(tmp_path, "train")
    medley = piano(np.vstack([notes_of(seed, 0, 20), notes_of(its_seed, 0, 16, to_s=21)]))
    found = find_quotes(open_index(later, None), medley)
    assert {match.path for match in found.matches} == {f"songs/{n}.mid" for n in (seed, its_seed)}
    assert found.share == 1

    for parent in (without_lake(checkpoint), replace(checkpoint, parents=[])):
        tuned = made_from("checkpoint", [shards, parent], {})
        with pytest.raises(NotelakeError, match="cannot be reached"):
            open_index(tuned, None)
        assert "cannot be reached" in open_index(tuned, None, allow_gaps=True).gaps


def test_weights_without_a_lake_need_a_lake_or_shards_that_match(home, checkpoint, seed, add, lake):
    shipped = without_lake(checkpoint)
    add({"other.mid": random_piece(99)})
    with pytest.raises(NotelakeError, match="names no lake"):
        open_index(shipped, None)
    record_batch(open_lake(lake), "batch", [{"sample_id": "a"}], {"batch": shipped})
    with pytest.raises(NotelakeError, match="does not know them"):
        open_index(shipped, lake)
    from_lake = find_quotes(open_index(shipped, home / "lake"), quoting(seed)).matches[0]
    from_shards = find_quotes(open_index(shipped, None, [home / "shards"]), quoting(seed)).matches[
        0
    ]
    unknown = dict.fromkeys(("path", "title", "source_first_bar", "source_last_bar"))
    assert from_lake.is_flagged and from_shards == replace(from_lake, **unknown)


def test_the_index_is_kept_follows_the_lake_and_goes_with_a_purge(tmp_path, lake, add):
    def kept():
        return {path: path.stat().st_mtime_ns for path in (lake / "shards").glob("quotes-*")}

    add({"1.mid": piano(notes_of(1))}, license="MIT")
    with ThreadPoolExecutor(3) as threads:
        assert len(list(threads.map(lambda _: open_index(None, lake), range(3)))) == 3
    first = kept()
    relicense(lake, "corpus", "a mistake", license="CC0-1.0")
    assert find_quotes(open_index(None, lake), quoting(1)).matches[0].license == "CC0-1.0"
    assert kept() == first and len(first) == 1

    ingest(lake, write_folder(tmp_path / "more", {"2.mid": piano(notes_of(2))}))
    block(lake, tmp_path / "more/2.mid", "asked")
    assert find_quotes(open_index(None, lake), quoting(2)).matches[0].license_tier == "blocked"
    [second] = kept()
    assert second not in first
    (second / "postings.bin").write_bytes(b"")
    with pytest.raises(NotelakeError, match="damaged"):
        open_index(None, lake)

    block(lake, tmp_path / "more/2.mid", "asked", purge=True)
    assert not kept()
    assert not find_quotes(open_index(None, lake), quoting(2)).is_flagged


def test_an_index_sorted_in_parts_is_the_same(tmp_path, checkpoint, index, monkeypatch):
    monkeypatch.setattr(index_files, "NOTES_SORTED_AT_ONCE", 700)
    in_parts = open_index(checkpoint, None, folder=tmp_path).parts[0][1]
    assert all(map(np.array_equal, in_parts, index.parts[0][1])) and len(in_parts.postings)


def test_a_generation_names_its_checkpoint_and_its_prompt(tmp_path, home, checkpoint, seed):
    held_out = seed_in(home, "test")
    generation(tmp_path / "a.mid", quoting(seed), checkpoint, 5.0)
    generation(tmp_path / "b.mid", quoting(seed), checkpoint, 30.0)
    generation(tmp_path / "c.mid", quoting(held_out), checkpoint, 0.0)
    generation(
        tmp_path / "d.mid",
        quoting(seed),
        replace(without_lake(checkpoint), artifact_id="other"),
        0.0,
    )
    generation(tmp_path / "e.mid", quoting(seed), checkpoint, 99.0)

    def flags(**options):
        return [r.quotes and r.quotes.is_flagged for r in check_files([tmp_path], **options)]

    assert flags() == [True, False, False, None, None]
    assert flags(lake=str(home / "lake"), whole_lake=True, from_s=0) == [True] * 5
    with pytest.raises(NotelakeError, match="is not a lake"):
        flags(lake=str(tmp_path / "typo"), whole_lake=True)


def test_the_command(tmp_path, home, checkpoint, seed):
    def run(*arguments, status):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done.output

    files = {"copy.mid": quoting(seed, semitones=2), "own.mid": random_piece(77), "bad.mid": b"no"}
    copy, own, bad = (write_folder(tmp_path, files) / name for name in files)
    for name, made in {"run": checkpoint, "shipped": without_lake(checkpoint)}.items():
        write_checkpoint(store_at(tmp_path / name), Checkpoint({"w": np.zeros(1)}, {}, made))
    said = run(copy, "--checkpoint", tmp_path / "run", status=1)
    assert all(
        part in said for part in ("training pieces", "CC-BY-4.0", "its bars 9-16", "+2 semi")
    )
    assert "no quotation" in run(own, "--lake", home / "lake", status=0)
    said = run(copy, "--checkpoint", tmp_path / "shipped", status=2)
    assert "not measured" in said and "no quotation" not in said

    run(copy, own, bad, "--shards", home / "shards", "--out", tmp_path / "found.csv", status=1)
    table = list(csv.DictReader(io.StringIO((tmp_path / "found.csv").read_text())))
    assert [row["is_flagged"].lower() for row in table] == ["true", "false", ""]
    assert "bad.mid cannot be used" in table[2]["not_measured"]
