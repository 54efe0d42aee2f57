"""The harmoniser's parts, and fitting it from a lake."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from lakes import one, rows
from lead_sheets import bar_chords, melody_song, musicxml
from midi_files import random_piece
from typer.testing import CliRunner

from notelake.catalog.audits import audit
from notelake.catalog.lineage import lineage
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.cli.harmony_commands import app
from notelake.examples.tunes import TUNES
from notelake.features.harmony import search
from notelake.features.harmony.agreement import agreement
from notelake.features.harmony.fit import fit_harmonizer
from notelake.features.harmony.form import find_phrases, find_repeats
from notelake.features.harmony.grid import grid_of
from notelake.features.harmony.network import forward
from notelake.inference.song.harmonizer import harmonize, load_harmonizer
from notelake.music.chord_files import lab_text
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError

ODE = TUNES[0].melody
# The corpus of these tests harmonises each bar's first note with the chord a third below it.
THIRD_BELOW = {"C5": "Am", "E5": "C", "A4": "F", "B4": "G", "F5": "Dm", "G5": "Em"}


def made_up(seed, n_bars=32):
    chance = np.random.default_rng(seed)
    firsts = [*chance.choice(list(THIRD_BELOW), n_bars - 1), "E5"]
    rests = [" ".join(chance.choice([*THIRD_BELOW, "D5"], 2)) for _ in firsts]
    melody = "|".join(f"{first}:2 {rest}" for first, rest in zip(firsts, rests, strict=True))
    return melody, " ".join(THIRD_BELOW[first] for first in firsts)


def test_phrases_follow_the_breaths_and_repeats_the_tune():
    grid = grid_of(melody_song(f"r:3 G4|{ODE}|{ODE}", before=2))
    assert find_phrases(grid)[-9:].tolist() == list(range(3, 36, 4))
    sources = find_repeats(grid)
    assert (sources[19:] == sources[3:19]).all()
    assert sources[3:7].tolist() == [3, 4, 5, 6] and sources[11:15].tolist() == [11, 12, 13, 14]


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_of_all_paths(seed):
    chance = np.random.default_rng(seed)
    fit, change = np.full((6, 36), -99.0), chance.normal(size=6)
    fit[:, :3] = chance.normal(size=(6, 3))
    templates, junctions = (
        chance.permuted([[0, 1, 2], [0, 0, 1]], axis=1),
        chance.normal(size=(36, 36)),
    )
    weights = {"templates": templates, "junctions": junctions}
    weights |= {"template_beats": np.array([3, 3]), "template_songs": np.array([30, 9])}
    bonus = dict(zip(map(tuple, templates), search.TEMPLATE_WEIGHT * np.log([30, 9]), strict=True))

    def score(path):
        changes = [t for t in range(1, 6) if path[t] != path[t - 1]]
        moves = (
            search.JUNCTION_WEIGHT * junctions[path[t - 1], path[t]] + change[t] for t in changes
        )
        return (
            fit[range(6), path].sum() + sum(moves) + bonus.get(path[:3], 0) + bonus.get(path[3:], 0)
        )

    found = search.best_path(weights, fit, change, np.array([0, 3, 6]))
    assert tuple(found) == max(product(range(3), repeat=6), key=score)


def test_numpy_runs_the_network_as_torch_does():
    import torch

    from notelake.models.harmony import ChordNetwork

    torch.manual_seed(0)
    network, inputs = ChordNetwork(7, 5).eval(), torch.randn(1, 30, 7)
    torch.nn.init.normal_(network.out.weight)
    weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
    assert forward(weights, inputs[0].numpy()) == pytest.approx(
        network(inputs)[0].detach(), abs=1e-4
    )


def test_agreement_counts_only_sung_time_under_major_or_minor_chords():
    song = replace(melody_song("C5:4|C5:2 r:2|C5:4|r:4"), chords=bar_chords("C7 Am Csus4 G"))
    assert agreement(song, bar_chords("C/E A F G")) == pytest.approx(4 / 6)
    assert agreement(replace(song, chords=bar_chords("Csus4")), song.chords) is None


def test_ten_songs_of_a_users_own_are_enough(lake, add, tmp_path):
    files = {"no-chords.mid": random_piece(0)}
    for seed in range(10):
        melody, chords = made_up(seed)
        song = replace(melody_song(melody), chords=bar_chords(chords))
        midi = {f"{seed}.mid": piece_of(song), f"{seed}.lab": lab_text(song)}
        files |= midi if seed > 1 else {f"{seed}.xml": musicxml(melody, chords)}
    add(files, license="CC-BY-4.0", rights="cleared")
    split(lake, ratios=(80, 20, 0))
    out = tmp_path / "mine"
    said = CliRunner().invoke(app, [str(lake), "--out", str(out)]).output
    assert "tier open" in said and "held-out song" in said

    melody, chords = made_up(99)
    song = replace(melody_song(melody), chords=bar_chords(chords))
    own, shipped = (
        agreement(song, harmonize(melody_song(melody), load_harmonizer(name)).chords)
        for name in (out, "default")
    )
    assert own > 0.85 > shipped

    # The same command mends the folder, to the same bytes. Another is refused.
    weights = (out / "harmonizer.npz").read_bytes()
    (out / "harmonizer.npz").write_bytes(weights[:100])
    with pytest.raises(NotelakeError, match="damaged"):
        load_harmonizer(out)
    fitted = fit_harmonizer(lake, out)
    assert (out / "harmonizer.npz").read_bytes() == weights
    assert (
        fitted.agreement > fitted.tonic_agreement and "attribution" in fitted.provenance.obligations
    )
    with pytest.raises(NotelakeError, match="other settings"):
        fit_harmonizer(lake, out, seed=1)

    trained = (
        "FROM files JOIN splits USING (piece_id) WHERE part = 'train' AND path != 'no-chords.mid'"
    )
    paths = [path for (path,) in rows(lake, f"SELECT path {trained} ORDER BY path")]
    assert lineage(lake, out)["path"].to_pylist() == paths and len(paths) == fitted.n_songs
    assert str(out) in block(lake, paths[0], "asked").affected["name"].to_pylist()
    found = {finding.audit: finding.rows for finding in audit(lake)}
    assert found["artifacts_with_blocked_pieces"]["kind"].to_pylist() == ["harmonizer"]
    assert one(lake, "SELECT count(*) FROM artifacts") == 1


def test_a_lake_without_chords_is_refused(lake, add, tmp_path):
    add({"a.mid": random_piece(0)})
    split(lake)
    with pytest.raises(NotelakeError, match=r"NAME\.lab"):
        fit_harmonizer(lake, tmp_path / "out")
    assert not (tmp_path / "out").exists()
