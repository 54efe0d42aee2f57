"""Songs into leads, and what is measured of them."""

from dataclasses import replace

import numpy as np
import pytest

from notelake.features.melody import prints, steps
from notelake.features.melody.attributes import NAMES, class_edges, classes_of, measured
from notelake.features.melody.bank import Outline, penalty, reference_of, references_from, stored
from notelake.features.melody.emotion import emotion_of
from notelake.features.melody.from_song import lead_of
from notelake.features.melody.lead import COMMON, EMOTIONS, NEW, SAME, SAME_RHYTHM
from notelake.features.melody.lessons import lesson_of
from notelake.features.melody.prosody import STRESS, TONE, divided, prosody_of
from notelake.music.keys import Key
from notelake.music.song import Melody, Song, Syllable
from notelake.music.timeline import Timeline
from notelake.support.errors import NotelakeError

ONSETS_Q = np.array([-0.5, 0, 0.5, 1, 1.5, 2, 2.5, 4])
TUNES = [[67, 72, 74, 76, 74, 72, 71, 72], [69, 65, 67, 69, 71, 69, 65, 67]] * 2


def song_in_e(onsets_q=ONSETS_Q, meter=(4, 4)):
    start_q = np.concatenate([4 + 8 * line + onsets_q for line in range(4)])
    end_q = start_q + np.tile(0.8 * np.diff(onsets_q, append=6.4), 4)
    syllables = tuple(Syllable(note, 1, "la", note // 8) for note in range(32))
    melody = Melody(start_q, end_q, np.concatenate(TUNES) - 20)
    return Song(Timeline((meter,) * 9), melody, ((0.0, Key(4)),), syllables)


def test_a_lead_is_in_c_with_each_line_on_its_own_bar_line():
    lead = lead_of(song_in_e())
    assert (lead.setting.meter, lead.setting.centre) == (COMMON, 70)
    assert lead.notes.pitch.tolist() == np.concatenate(TUNES).tolist()
    assert lead.notes.onset.tolist() == [-2, 0, 2, 4, 6, 8, 10, 16] * 4
    assert lead.lines.n_bars.tolist() == [2] * 4
    assert lead.lines.echo.tolist() == [NEW, SAME_RHYTHM, SAME, SAME]
    assert lead.lines.source.tolist() == [-1, 0, 0, 1]
    with pytest.raises(NotelakeError, match="two, three or four"):
        lead_of(song_in_e(meter=(5, 4)))


def test_late_swung_playing_reads_as_the_written_rhythm():
    played = ONSETS_Q + (ONSETS_Q % 1 > 0) / 6 + 0.06
    lead = lead_of(song_in_e(played))
    assert lead.notes.onset.tolist() == lead_of(song_in_e()).notes.onset.tolist()
    assert lead.lines.is_timed.all()


def test_the_twelve_attributes_are_the_papers():
    notes = [[0, 0, 0, 0, 1], [0, 2, 4, 8, 0], [2, 2, 4, 8, 4], [0, 1, 1, -3, 5]]
    values = measured(*map(np.array, notes), np.array([3, 1]))
    wanted = [-0.25, np.std([0, 1, 1, -3]), 4, 1, np.std([0.5, 0.5, 1, 2]), 1.5]
    assert values[0] == pytest.approx([*wanted, 1 / 3, 2 / 3, 1 / 3, 0.5, 2, 0.75])
    assert np.isfinite(values[1]).all() and values[1, NAMES.index("rising")] == 0


def test_classes_are_equally_full_and_a_common_value_takes_the_outermost():
    values = np.column_stack([np.arange(90.0), np.minimum(np.arange(90), 30)])
    classes = classes_of(values, class_edges(values))
    assert np.bincount(classes[:, 0]).tolist() == [0, *[10] * 9]
    assert (classes[0, 1], classes[-1, 1]) == (1, 9)


def test_the_penalty_is_the_papers():
    target = Outline(np.array([4, 8, 6]), np.array([1, 3]))
    other = Outline(np.array([4, 6, 6, 10]), np.array([1, 2, 3]))
    assert penalty(target, target) == 0
    assert penalty(target, other) == pytest.approx(0.4 / 4 + 0.4 * (6 / 4) / 10 + 0.2 * 2 / 3)


def test_a_stored_reference_comes_back_whole():
    reference = reference_of(lead_of(song_in_e()), np.tile(np.arange(8.0), (12, 1)))
    [read] = references_from([stored(reference)])
    assert read.setting == reference.setting and penalty(read.outline, reference.outline) == 0
    assert (read.classes == reference.classes).all() and read.n_lines.sum() == 4


def test_stress_tone_and_emotion():
    words = [("the", 1), ("morning", 2), ("away", 3), ("妈", 1), ("的", 1)]
    syllables = divided([Syllable(3 * i, n, text, i // 3) for i, (text, n) in enumerate(words)])
    assert [syllable.n_notes for syllable in syllables] == [1, 1, 1, 1, 2, 1, 1]
    assert prosody_of(syllables)[:, STRESS].tolist() == [1, 2, 1, 1, 2, 0, 0]
    assert prosody_of(syllables)[:, TONE].tolist() == [0, 0, 0, 0, 0, 1, 5]
    texts = ("Lonely tears", "a single train", "幸福的微笑")
    assert [EMOTIONS[emotion_of(text)] for text in texts] == ["negative", "neutral", "positive"]


def test_told_the_words_alone_the_network_sees_nothing_of_later_notes():
    lead, at = lead_of(song_in_e()), 19
    later = np.arange(32) >= at
    notes = lead.notes._replace(pitch=lead.notes.pitch - 3 * later, onset=lead.notes.onset + later)
    lines = lead.lines._replace(
        label=lead.lines.label + 1, source=-np.ones(4, int), echo=np.ones(4, int)
    )
    other = replace(lead, notes=notes, lines=lines, setting=lead.setting._replace(centre=65))
    hints = np.tile(np.arange(steps.N_HINTS) == steps.WORDS, (4, 1))
    a, b = (
        lesson_of(steps.Prompt(each, np.zeros((4, 12), int), hints), slice(at + 1))
        for each in (lead, other)
    )
    assert (a.targets[at] != b.targets[at]).any()
    assert (a.steps == b.steps).all() and (a.conditions == b.conditions).all()
    assert (a.cells[steps.GAP] == b.cells[steps.GAP]).all()
    assert (np.diff(a.steps) > 0).all() and a.steps.max() < sum(steps.STEP_SIZES)


def test_prints_are_stored_once_and_the_longest_give_way_to_the_limit(monkeypatch):
    long, short = np.array([3, 1, 2, 7, 8, 9]), np.array([1, 1, 0, 2**32 - 1])
    for most, kept in ((10, [short, long]), (9, [short])):
        monkeypatch.setattr(prints, "MOST_WORDS", most)
        read = prints.records_from(prints.stored([long, short, long]))
        assert [each.tolist() for each in read] == [each.tolist() for each in kept]
