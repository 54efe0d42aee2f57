"""The writer's chords as a guide for a melody that is not written yet."""

import numpy as np

from ....features.harmony.key_finding import keys_and_probabilities
from ....features.melody.lead import STEPS_PER_QUARTER
from ....music.chord_files import Chart, spans_of_bars, spans_of_timed
from ....music.keys import Key
from ....music.song import ChordSpan, Melody, Song
from ....music.timeline import Timeline
from ..given_chords import tagged_spans


def key_of_chart(chart: Chart) -> Key | None:
    """Heard from the chords, with their roots for a tune."""
    bars = [bar for block in chart.blocks for bar in block.bars]
    timeline = Timeline(((4, 4),) * max(len(bars), len(chart.timed), 1))
    in_turn = (ChordSpan(4.0 * i, 4.0 * i + 4, chord) for i, (*_, chord) in enumerate(chart.timed))
    spans = tuple(in_turn) or spans_of_bars(bars, timeline, 0)
    roots = [(span.start_q, span.end_q, 60 + span.chord.root) for span in spans if span.chord]
    if not roots:
        return None
    melody = Melody(*(np.array(column) for column in zip(*roots, strict=True)))
    chances = keys_and_probabilities(Song(timeline, melody, chords=spans), None)[1]
    return max(chances, key=lambda key: chances[key])


def chord_tones(chart: Chart, outline: Song, shift: int) -> np.ndarray:
    """[step, pitch class of the lead], all False where no chord is given. `outline` has no notes."""
    timeline = outline.timeline
    if chart.timed:
        spans = spans_of_timed(chart.timed, timeline, 0.0)
    elif any(block.label for block in chart.blocks):
        spans = tagged_spans(outline, chart, outline.sections)
    else:
        spans = spans_of_bars(chart.blocks[0].bars, timeline, outline.sections[0].first_bar)
    tones = np.zeros((round(timeline.end_q * STEPS_PER_QUARTER), 12), bool)
    for span in spans:
        first, stop = (round(q * STEPS_PER_QUARTER) for q in (span.start_q, span.end_q))
        for pitch_class in span.chord.pitch_classes if span.chord else ():
            tones[first:stop, (pitch_class - shift) % 12] = True
    return tones
