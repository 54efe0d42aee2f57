import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from midi_files import control, meta, midi, note, off, on, piano, program, track
from sampling import stride

from notelake.features.epc import contract as epc
from notelake.features.epc import grammar
from notelake.features.epc.decoder import decode
from notelake.features.epc.encoder import encode
from notelake.features.epc.performance import performance_of, piece_of, tick_at
from notelake.music.midi_reader import read_midi
from notelake.music.midi_writer import midi_bytes
from notelake.support.errors import NotelakeError

# Few keys and crowded times, so that notes collide; now and then a long gap or a long note.
MS = st.one_of(st.integers(0, 3000), st.integers(0, 1_500_000)).map(lambda tenths: tenths / 10)
KEYS = st.sampled_from([0, 1, 59, 60, 61, 126, 127])
NOTES = st.lists(st.tuples(MS, MS.map(lambda ms: ms + 1), KEYS, st.integers(1, 127)), max_size=30)
PEDALS = st.lists(st.tuples(MS, st.sampled_from([64, 66, 67]), st.integers(0, 127)), max_size=12)


def tokens_of(piece, **options):
    return encode(performance_of(piece), **options)


def prompt_of(piece, at_s):
    return tokens_of(piece, cut_tick=tick_at(at_s), stop_at_cut=True)


def kinds(tokens):
    return " ".join(epc.KINDS[kind] for kind in tokens[:, epc.KIND])


def playable(piece):
    """The projection rule of docs/epc.md, written apart from the codec, in exact microseconds."""
    onset, duration, pitch, velocity, track = (column.astype(np.int64) for column in piece.notes)
    table = np.column_stack([pitch, onset, onset + duration, velocity])
    table = table[piece.tracks.channel[track] != 9]
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    stroke = table[:, 0] * 10**9 + (table[:, 1] + 2000) // 4000
    first = np.flatnonzero(np.diff(stroke, prepend=-1))
    merged = table[first]
    if len(first):
        merged[:, 2:] = np.maximum.reduceat(table[:, 2:], first)
    is_restruck = merged[1:, 0] == merged[:-1, 0]
    merged[:-1, 2] = np.where(
        is_restruck, np.minimum(merged[:-1, 2], merged[1:, 1]), merged[:-1, 2]
    )
    return merged


def level_changes(piece, controller):
    time, number, value, channel = piece.pedals
    mine = (number == controller) & (channel != 9)
    levels = value[mine] // 32
    return np.column_stack([time[mine], levels])[np.diff(levels, prepend=0) != 0]


def assert_round_trip(piece, through_file):
    tokens = tokens_of(piece)
    back = piece_of(decode(tokens))
    if through_file and len(back.notes.pitch):
        back = read_midi(midi_bytes(back))
    before, after = playable(piece), playable(back)
    assert np.array_equal(before[:, [0, 3]], after[:, [0, 3]])
    assert np.abs(before[:, 1:3] - after[:, 1:3]).max(initial=0) <= 2000
    for controller in (64, 66, 67):
        before, after = level_changes(piece, controller), level_changes(back, controller)
        assert np.array_equal(before[:, 1], after[:, 1])
        assert np.abs(before[:, 0] - after[:, 0]).max(initial=0) <= 2000
    assert np.array_equal(tokens_of(back), tokens)
    return tokens


def test_the_tables_fit_the_budget():
    assert sum(epc.FIELD_SIZES) <= 640
    assert max(epc.FIELD_SIZES) <= 256


def test_version_1_keeps_its_tokens():
    piece = piano([(100, 500, 60, 64), (112, 9000, 67, 127)], [(0, 64, 100)])
    assert tokens_of(piece).tolist() == [
        [1, 0, 0, 0, 0, 0, 0, 0, 0],
        [5, 1, 1, 0, 14, 0, 0, 0, 0],
        [3, 2, 10, 68, 4, 129, 0, 16, 8],
        [4, 0, 0, 135, 1, 8, 14, 9, 1],
        [8, 0, 0, 0, 0, 0, 0, 0, 0],
        [8, 0, 0, 0, 0, 0, 0, 0, 0],
        [9, 13, 14, 68, 0, 0, 0, 0, 0],
        [2, 0, 0, 0, 0, 0, 0, 0, 0],
    ]


def test_an_onset_group_runs_down_from_its_top_by_intervals():
    tokens = tokens_of(
        piano([(0, 90, 48, 50), (10, 90, 72, 50), (25, 90, 64, 50), (60, 90, 50, 50)])
    )
    assert kinds(tokens) == "START NOTE CHORD CHORD NOTE END"
    assert (tokens[2:4, epc.PITCH] - epc.INTERVAL_0).tolist() == [8, 16]
    assert (epc.keys_of(tokens)[1:5] - epc.KEY_0).tolist() == [72, 64, 48, 50]


@given(NOTES, PEDALS)
def test_round_trip(notes, pedals):
    assert_round_trip(piano(notes, pedals), through_file=True)


def test_long_notes_and_long_silences_survive():
    hour = 3_600_000
    assert_round_trip(piano([(hour, hour, 60, 1), (5 * hour + 1, 1, 61, 127)]), through_file=True)


@pytest.mark.parametrize("signature", [b"\5\2", b"\5\3", b"\x20\0", b"\xff\6"])
def test_every_meter_fits(signature):
    notes = (note(60 + i % 12, 333) for i in range(40))
    assert_round_trip(read_midi(midi(track(meta(0, 0x58, signature + b"\x18\x08"), *notes))), True)


def test_projection_drops_drums_and_merges_unisons():
    violin = track(
        program(0, 40, 1), on(1, 60, 100, 1), off(99, 60, 1), on(100, 60, 30, 1), off(40, 60, 1)
    )
    drums = track(note(36, channel=9), control(0, 64, 127, 9))
    performance = performance_of(read_midi(midi(track(note(60, 400)), violin, drums)))
    assert performance.notes.tolist() == [[0, 50, 60, 100], [50, 60, 60, 30]]
    assert len(performance.pedals) == 0


def test_the_boundary_lists_what_sounds():
    notes = [
        (0, 100, 40, 10),
        (300, 200, 50, 20),
        (600, 100, 55, 30),
        (800, 900, 60, 40),
        (1100, 9, 70, 50),
    ]
    tokens = prompt_of(piano(notes, [(400, 64, 127), (1500, 64, 0)]), 1.0)
    assert kinds(tokens).endswith("NOTE BOUNDARY STATE_HELD STATE_SUSTAINED STATE_SUSTAINED")
    assert tokens[-5, epc.DURATION_COARSE] == epc.OPEN
    assert tokens[-4, epc.DETAIL] == epc.PEDALS_0 + 3
    assert (tokens[-3:, epc.PITCH] - epc.KEY_0).tolist() == [60, 55, 50]
    ages = (tokens[-3:, epc.DURATION_COARSE] - 1) * epc.RADIX + tokens[-3:, epc.DURATION_FINE] - 1
    assert ages.tolist() == [50, 100, 175]
    targets = epc.targets_of(tokens)
    assert (
        not targets[-4:].any() and not targets[-5, epc.DURATION_COARSE] and targets[-5, epc.PITCH]
    )


def test_sostenuto_sustains_only_what_it_caught():
    tokens = prompt_of(piano([(0, 300, 40, 64), (400, 100, 50, 64)], [(200, 66, 127)]), 1.0)
    assert kinds(tokens).endswith("BOUNDARY STATE_SUSTAINED")
    assert tokens[-1, epc.PITCH] == epc.KEY_0 + 40


@given(NOTES, PEDALS, NOTES, PEDALS, MS, MS)
def test_nothing_after_the_cut_reaches_the_prompt(notes, pedals, new_notes, new_pedals, cut, later):
    kept = [
        (t, d if t + d < cut else max(1, cut + later - t), p, v) for t, d, p, v in notes if t < cut
    ]
    other = piano(
        kept + [(cut + t, *rest) for t, *rest in new_notes],
        [pedal for pedal in pedals if pedal[0] < cut]
        + [(cut + t, *rest) for t, *rest in new_pedals],
    )
    assert np.array_equal(prompt_of(other, cut / 1000), prompt_of(piano(notes, pedals), cut / 1000))


@given(NOTES, PEDALS, st.integers(0, 100), st.integers(1, 3000))
def test_a_training_crop_begins_with_the_prompt_and_loses_nothing(notes, pedals, start, length):
    performance, cut = performance_of(piano(notes, pedals)), start + length
    crop, prompt = (
        encode(performance, start, cut),
        encode(performance, start, cut, stop_at_cut=True),
    )
    assert np.array_equal(crop[: len(prompt)], prompt)
    assert epc.clocks_of(prompt)[-1] == length
    still_down = performance.notes[(performance.notes[:, 1] >= start)]
    expected = [[max(0, t - start), end - start, key, v] for t, end, key, v in still_down.tolist()]
    assert sorted(decode(crop).notes.tolist()) == sorted(expected)


@pytest.mark.parametrize(
    ("row", "field", "value", "message"),
    [
        (1, epc.VELOCITY_COARSE, 0, r"Record 1 \(NOTE\).*velocity_coarse"),
        (2, epc.PITCH, epc.INTERVAL_0 + 100, r"Record 2 \(CHORD\).*pitch"),
        (2, epc.PITCH, epc.INTERVAL_0, r"Record 2 \(CHORD\).*pitch"),
        (3, epc.DELTA_FINE, 1, r"Record 3 \(NOTE\).*delta_fine"),
        (3, epc.KIND, epc.RELEASE, "Record 3 .*kind"),
        (1, epc.KIND, epc.CHORD, "Record 1 .*kind"),
        (1, epc.KIND, 200, "Record 1 .*kind"),
    ],
)
def test_decoding_names_the_bad_position(row, field, value, message):
    tokens = tokens_of(piano([(0, 50, 72, 64), (0, 50, 60, 64), (48, 50, 65, 64)]))
    tokens[row, field] = value
    with pytest.raises(NotelakeError, match=message):
        decode(tokens)


def test_the_end_cannot_strand_a_key():
    tokens = tokens_of(piano([(0, 9000, 60, 64)]))
    with pytest.raises(NotelakeError, match="kind cannot be 2"):
        decode(tokens[tokens[:, epc.KIND] != epc.RELEASE])


@pytest.mark.parametrize("seed", range(10))
def test_any_walk_through_the_masks_is_valid_and_never_stuck(seed):
    chance, state, tokens = (
        np.random.default_rng(seed),
        grammar.new_state(),
        np.zeros((400, 9), int),
    )
    tokens[0, epc.KIND] = epc.START
    grammar.advance(state, tokens[0])
    for record in tokens[1:]:
        for field, size in enumerate(epc.FIELD_SIZES):
            legal = [value for value in range(size) if grammar.allows(state, record, field, value)]
            if field == epc.KIND:
                legal = [kind for kind in legal if kind != epc.END and kind < epc.BOUNDARY]
            record[field] = chance.choice([legal[0], legal[-1], chance.choice(legal)])
        grammar.advance(state, record)
    assert len(decode(tokens).notes) == epc.is_note(tokens).sum()


@pytest.mark.parametrize("corpus", ["asap", "pop909"])
def test_the_gates_on_real_corpora(corpora, corpus):
    n_steps = n_notes = 0
    chance = np.random.default_rng(0)
    for i, path in enumerate(sorted((corpora / corpus).rglob("*.mid"))[:: stride(12)]):
        if path.name == "324-v3.mid":  # it has no notes
            continue
        piece = read_midi(path)
        tokens = assert_round_trip(piece, through_file=i % 50 == 0)
        n_steps, n_notes = n_steps + len(tokens), n_notes + epc.is_note(tokens).sum()

        cut_ms = round(chance.uniform(0, piece.seconds * 1000))
        notes = np.column_stack([*np.divide(piece.notes[:2], 1000), *piece.notes[2:4]])
        notes = notes[(notes[:, 0] < cut_ms) & (piece.tracks.channel[piece.notes.track] != 9)]
        notes[notes[:, 0] + notes[:, 1] >= cut_ms, 1] += 777
        pedals = np.column_stack([piece.pedals.time_us / 1000, *piece.pedals[1:3]])
        changed = piano(notes, pedals[(pedals[:, 0] < cut_ms) & (piece.pedals.channel != 9)])
        assert np.array_equal(prompt_of(changed, cut_ms / 1000), prompt_of(piece, cut_ms / 1000)), (
            path
        )
    assert n_notes * stride(12) > 3_500_000
    assert n_steps / n_notes <= 1.4
