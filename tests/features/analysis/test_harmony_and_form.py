import numpy as np
import pytest
from lakes import notelake, one

from notelake.catalog.splits import split
from notelake.features.analysis import context_network
from notelake.features.analysis.analyzer import load_analyzer
from notelake.features.analysis.fitting import harmony_learning
from notelake.features.analysis.fitting.harmony_corpus import beats_at
from notelake.features.analysis.fitting.harmony_drills import drill
from notelake.features.analysis.fitting.harmony_fit import fit_harmony_and_form
from notelake.features.analysis.fitting.harmony_lessons import misheard
from notelake.features.analysis.fitting.harmony_scores import Tally, add_boundaries, scores_of
from notelake.features.analysis.form import find_form
from notelake.features.analysis.harmony import find_harmony
from notelake.features.analysis.results import NEW, REPEAT, ROLES, VARIATION, Phrases, bar_lines_s
from notelake.features.analysis.voices import damped_s, pitched_notes
from notelake.music.chords import harte, parse_chord
from notelake.music.midi_writer import midi_bytes
from notelake.music.piece import Notes, Pedals, Piece, Tracks, columns
from notelake.support.arrays import read_arrays
from notelake.support.errors import NotelakeError

BAND = columns(Tracks, [0, 1], [0, 9], [0, 0])


def played(notes, clock=lambda beat: beat / 2, **more):
    """From rows of beat, length, pitch and track: a piece in 4/4, and its beats."""
    beat, length, pitch, track = np.array(sorted(notes), float).T
    onset_us, end_us = (np.rint(1e6 * clock(beats)) for beats in (beat, beat + length))
    piece = Piece(columns(Notes, onset_us, end_us - onset_us, pitch, 0 * pitch + 80, track), **more)
    counted = np.arange(np.ceil((beat + length).max()))
    return piece, beats_at(clock(counted), counted % 4 == 0)


def blocks(symbols, semitones=0):
    notes = []
    for bar, chord in enumerate(map(parse_chord, symbols.split())):
        if chord:
            pitches = [
                36 + (chord.root + chord.bass) % 12,
                *(55 + (t - 55) % 12 for t in chord.pitch_classes),
            ]
            notes += [(4 * bar, 3.9, pitch + semitones, 0) for pitch in pitches]
    return notes


def theme(seed, first_bar, semitones=0):
    """Eight bars, which end on a long note."""
    random, notes = np.random.default_rng(seed), []
    for bar in range(8):
        at = 4 * (first_bar + bar)
        onsets = (
            [0, *sorted(random.choice(np.arange(1, 8) / 2, 4, replace=False))] if bar < 7 else [0]
        )
        for onset, length in zip(onsets, np.diff(onsets, append=4), strict=True):
            notes.append((at + onset, length, random.integers(66, 82) + semitones, 0))
        notes += [(at + beat, 2, random.integers(40, 52) + semitones, 0) for beat in (0, 2)]
    return notes


def test_plain_chords_are_named_in_any_key():
    symbols = "C C/E F G7 Am7 Dm G/B C Fmaj7 Bdim Gsus4 G N N C Caug F C"
    for semitones in (0, 5):
        chords, keys = find_harmony(*played(blocks(symbols, semitones)))
        wanted = [
            c and c.transposed(semitones)
            for c in map(parse_chord, symbols.replace("N N", "N").split())
        ]
        assert list(map(harte, chords.chord)) == list(map(harte, wanted))
        assert [(key.tonic, key.is_minor) for key in keys.key] == [(semitones, False)]


def test_a_change_of_key_is_found_at_its_bar():
    _, keys = find_harmony(*played(blocks("Am Dm E7 Am " * 6 + "Eb Ab Bb7 Eb " * 6)))
    assert list(map(str, keys.key)) == ["A minor", "Eb major"]
    assert keys.start_s.tolist() == [0, 48]


def test_drums_are_ignored():
    notes = blocks("C F G C")
    drums = [(beat / 2, 0.4, pitch, 1) for beat in range(30) for pitch in (37, 42, 46)]
    plain, with_drums = (find_harmony(*played(n, tracks=BAND))[0] for n in (notes, notes + drums))
    assert plain.chord == with_drums.chord
    assert np.array_equal(plain.confidence, with_drums.confidence)


def test_the_pedal_holds_the_notes_of_its_own_channel():
    pedals = columns(Pedals, [100_000, 200_000, 3_000_000], [64] * 3, [90, 127, 0], [0] * 3)
    tracks = columns(Tracks, [0, 1], [0, 1], [0, 0])
    piece, _ = played([(0, 1, 60, 0), (0, 1, 64, 1), (7, 1, 67, 0)], pedals=pedals, tracks=tracks)
    assert damped_s(piece, pitched_notes(piece)).tolist() == [3, 0.5, 4]


def test_misheard_beats_cost_little_and_confidence_tells_right_from_wrong():
    random, weights = np.random.default_rng(99), context_network.shipped_weights()
    drills = [drill(random) for _ in range(20)]
    scores = scores_of(drills, weights, lambda known: misheard(known.beats, random))
    assert scores["chord_root"] > 0.75
    assert scores["chord_full_confident"] > scores["chord_full_doubtful"] + 0.1


def test_repeats_are_seen_through_transposition_and_rubato():
    varied = [(b, n, p + 3 * (p > 60 and b % 4 >= 2), t) for b, n, p, t in theme(2, 24)]
    notes = theme(1, 0) + theme(2, 8) + theme(1, 16, -3) + varied
    form = find_form(*played(notes, lambda beat: 0.6 * beat + np.sin(beat / 4)))
    assert form.relation[16:24].tolist() == [REPEAT] * 8
    assert form.earlier_bar[16:].tolist() == list(range(16))
    assert form.semitones[16:].tolist() == [-3] * 8 + [0] * 8
    assert form.motif[16:].tolist() == form.motif[:16].tolist()
    assert (form.relation[:16] == NEW).sum() >= 14
    assert (form.relation[24:] == VARIATION).sum() >= 4
    assert form.starts_phrase[::8].all()
    assert form.starts_phrase.sum() <= 8


def test_annotated_phrases_decide_boundaries_and_roles():
    edges_s = np.array([0, 4.1, 10, 15.9, 20, 28, 32])
    given = Phrases(edges_s[:-1], edges_s[1:], list("iABxAo"))
    form = find_form(*played(theme(1, 0) + theme(2, 8)), given)
    assert np.flatnonzero(form.starts_phrase).tolist() == [0, 2, 5, 8, 10, 14]
    roles = [ROLES[role] for role in form.role[form.starts_phrase]]
    assert roles == ["intro", "main", "contrast", "transition", "main", "outro"]
    assert form.source == "annotation"


@pytest.mark.parametrize("n_beats", [0, 1, None])
@pytest.mark.parametrize(
    "notes",
    [
        [(0, 0.002, 60, 0)],
        [(beat, 1, 36, 1) for beat in range(40)],
        [(9, 1, 0, 0), (9, 900, 127, 0), (3000, 1, 60, 0)],
    ],
)
def test_any_piece_is_analysed(notes, n_beats):
    piece, beats = played(notes, tracks=BAND)
    beats = beats_at(beats.time_s[:n_beats], beats.is_downbeat[:n_beats])
    (chords, keys), form = find_harmony(piece, beats), find_form(piece, beats)
    assert (chords.start_s[0], chords.end_s[-1]) == (0, piece.seconds)
    assert np.array_equal(chords.start_s[1:], chords.end_s[:-1])
    assert bool(keys.key) == any(chords.chord) == (notes[0][3] == 0)
    assert {len(column) for column in form[:-1]} == {len(bar_lines_s(beats, piece.seconds)) - 1}
    sure = (chords.confidence, keys.confidence, form[1], form[3], form[8])
    assert all(((column >= 0) & (column <= 1.00001)).all() for column in sure)


@pytest.mark.parametrize("name", ["chords", "form"])
def test_numpy_runs_the_network_that_torch_trains(name):
    torch = pytest.importorskip("torch")
    random, course = np.random.default_rng(0), harmony_learning.COURSES[name]
    shipped = context_network.shipped_weights()
    values = {
        part: torch.tensor(shipped[f"{name}_{part}"])
        for part in ("in", "in_bias", "taps", "bias", "out", "out_bias")
    }
    values |= {part: values[part][..., : course.width] for part in ("in", "in_bias")}
    n_steps = 2 * context_network.STEPS_AT_ONCE + 3
    features = random.random((n_steps, len(values["in"])), np.float32)
    wanted = harmony_learning.forward(name, values, torch.tensor(features)[None])[0].numpy()
    assert np.allclose(context_network.run_network(shipped, name, features), wanted, atol=2e-3)


def test_boundaries_are_matched_once_each():
    tally, edges_s = Tally(), np.array([0.0, 10, 20, 30, 40])
    add_boundaries(
        tally, Phrases(edges_s[:-1], edges_s[1:], list("AABB")), np.array([0, 9.8, 10.2, 22])
    )
    assert tally.means() == {"boundary_f1_0.5s": 0.3333, "boundary_f1_3s": 0.6667}


def test_fitting_learns_from_the_train_part_only(add, lake, tmp_path):
    pytest.importorskip("torch")
    random, files = np.random.default_rng(0), {}
    for n in range(6):
        known = drill(random)
        files[f"{n}.mid"] = midi_bytes(known.piece)
        files[f"{n}.beats.txt"] = "".join(
            f"{t} {2 - d}\n" for t, d in zip(*known.beats[:2], strict=True)
        )
        spans = zip(*known.chords[:3], strict=True)
        files[f"{n}.lab"] = "".join(f"{a} {b} {harte(chord)}\n" for a, b, chord in spans)
    add({name: data for name, data in files.items() if name.endswith(".mid")})
    split(lake, ratios=(60, 40, 0))
    with pytest.raises(NotelakeError, match="chords, keys or phrases"):
        fit_harmony_and_form(lake, tmp_path / "out")

    add(files)
    said = notelake("fit-analyzer", lake, "--out", tmp_path / "out")
    assert "Held out: " in said and "chord_root" not in said
    assert "keys or phrases, so the shipped weights remain" in said
    fitted = load_analyzer(tmp_path / "out").provenance
    assert fitted.parents[-1] == load_analyzer().provenance and fitted.license_tier != "open"
    train = one(lake, "SELECT list(piece_id ORDER BY piece_id) FROM splits WHERE part = 'train'")
    assert fitted.details["piece_ids"] == train
    assert fitted.details["scores"]["chord_root"] > 0.4
    weights = read_arrays(tmp_path / "out" / context_network.WEIGHTS_FILE)
    assert not np.array_equal(weights["chords_in"], context_network.shipped_weights()["chords_in"])
