"""The pitched parts: each turns the hits of its pattern into notes of the song's chords."""

from bisect import bisect_left
from collections.abc import Iterator

from ....music.chords import Chord
from ....music.song import ChordSpan
from ....music.timeline import EPSILON_Q
from .groove import Hit
from .style_files import Part
from .voicing import Harmony, Note, at_or_below, bass_of, nearest, tone_near

VELOCITIES = {"X": 96, "x": 82, "o": 62}
BASS_VELOCITY = 92
STRING_TO_STRING_S = 0.006
ARPEGGIO = (0, 1, 2, 3, 4, 2, 3, 2)  # places in the voicing, from the bottom
RING_Q = 4.0  # how long a note of an arpeggio is left to ring
LATE_CHANGE_Q = 0.5  # a hit this soon after a change of chord announces it well enough


def play(part: Part, hits: list[Hit], harmony: Harmony, end_q: float) -> list[Note]:
    hits = _following_chords(hits, harmony, end_q)
    if part.plays == "bass":
        return list(_bass(part, hits, harmony))
    notes: list[Note] = []
    voicing: tuple[int, ...] = ()
    voiced, count = None, 0
    for hit in hits:
        span = harmony.at(hit.start_q)
        if span is not voiced:
            voicing, voiced, count = _voicing(part, span, voicing, harmony), span, 0
        velocity = VELOCITIES[hit.symbol] * hit.weight
        if part.plays == "arpeggio":
            pitch = voicing[min(ARPEGGIO[count % len(ARPEGGIO)], len(voicing) - 1)]
            if not harmony.clear_of_voice(Note(hit.start_q, hit.end_q, pitch, velocity)):
                pitch = voicing[min(1, len(voicing) - 1)]
            ring_q = min(hit.start_q + RING_Q, span.end_q, end_q)
            notes.append(Note(hit.start_q, ring_q, pitch, velocity))
        elif part.plays in ("strum", "power chords"):
            is_down = hit.is_on_beat or part.plays == "power chords"
            strings = voicing if is_down else voicing[:0:-1]
            notes += [
                Note(hit.start_q, hit.end_q, pitch, velocity, (i - 1) * STRING_TO_STRING_S)
                for i, pitch in enumerate(strings)
            ]
        else:
            notes += [Note(hit.start_q, hit.end_q, pitch, velocity) for pitch in voicing]
        count += 1
    notes = _tied(notes) if part.plays == "pad" else notes
    return [harmony.balanced(note) for note in map(harmony.clear_of_voice, notes) if note]


def _following_chords(hits: list[Hit], harmony: Harmony, end_q: float) -> list[Hit]:
    """No hit outlasts its chord, and a chord that changes under a held one is struck anew."""
    starts_q = [hit.start_q for hit in hits]
    found = []
    for hit in hits:
        for span in harmony.within(hit.start_q, min(hit.end_q, end_q)):
            start_q = max(hit.start_q, span.start_q)
            following = bisect_left(starts_q, start_q - EPSILON_Q)
            is_announced = (
                start_q > hit.start_q + EPSILON_Q
                and following < len(hits)
                and starts_q[following] < min(start_q + LATE_CHANGE_Q, span.end_q) - EPSILON_Q
            )
            if span.chord and not is_announced:
                found.append(hit._replace(start_q=start_q, end_q=min(hit.end_q, span.end_q)))
    return found


def _voicing(
    part: Part, span: ChordSpan, previous: tuple[int, ...], harmony: Harmony
) -> tuple[int, ...]:
    chord = span.chord
    assert chord
    if part.plays == "power chords":
        low = at_or_below(bass_of(chord), part.top - 13)
        above = chord.root + (0 if chord.bass else tone_near(chord, 7))
        return low, at_or_below(above % 12, low + 12), low + 12
    if part.plays == "arpeggio":
        upper = harmony.voicing(span, 3, part.top, previous[-3:], False)
        low = at_or_below(bass_of(chord), upper[0] - 5)
        between = [p for p in range(low + 5, upper[0]) if p % 12 in chord.pitch_classes]
        return low, *between[:1], *upper
    if part.plays == "strum":
        upper = harmony.voicing(span, 4, part.top, previous[-4:], False)
        return at_or_below(bass_of(chord), upper[0] - 3), *upper
    is_pad = part.plays == "pad"
    n_voices = 4 if is_pad or len(chord.intervals) > 3 else 3
    return harmony.voicing(span, n_voices, part.top, previous, is_pad)


def _tied(notes: list[Note]) -> list[Note]:
    """A note that the next chord shares is held."""
    tied: list[Note] = []
    last: dict[int, int] = {}
    for note in notes:
        i = last.get(note.pitch)
        if i is not None and tied[i].end_q > note.start_q - EPSILON_Q:
            tied[i] = tied[i]._replace(end_q=note.end_q)
        else:
            last[note.pitch] = len(tied)
            tied.append(note)
    return tied


def _bass(part: Part, hits: list[Hit], harmony: Harmony) -> Iterator[Note]:
    lowest = part.top - 16
    centre = root = part.top - 7
    voiced = None
    for hit in hits:
        span = harmony.at(hit.start_q)
        chord = span.chord
        assert chord
        if span is not voiced:  # a chord begins on its bass note, whatever the pattern says
            pitch = root = nearest({bass_of(chord)}, (root + 2 * centre) / 3)
        elif hit.symbol == "a":
            pitch = _approach(hit, root, centre, harmony)
        else:
            pitch = root + _step(hit.symbol, chord)
            pitch -= 12 * (hit.symbol == "5" and pitch > part.top and pitch - 12 >= lowest)
        voiced = span
        yield Note(hit.start_q, hit.end_q, pitch, BASS_VELOCITY * hit.weight)


def _step(symbol: str, chord: Chord) -> int:
    if symbol == "8":
        return 12
    return 0 if chord.bass or symbol not in "35" else tone_near(chord, {"3": 4, "5": 7}[symbol])


def _approach(hit: Hit, root: int, centre: int, harmony: Harmony) -> int:
    """The note of the scale next to the coming bass note, on the side that the line comes from."""
    chord, coming = harmony.at(hit.start_q).chord, harmony.at(hit.end_q).chord
    assert chord
    if chord.bass or not coming or bass_of(coming) == bass_of(chord):
        return root + _step("5", chord)
    target = nearest({bass_of(coming)}, (root + 2 * centre) / 3)
    side = 1 if root > target else -1
    pitch = nearest(harmony.scale(hit.start_q) - {target % 12}, target + 1.4 * side)
    return pitch if harmony.clear_of_voice(Note(hit.start_q, hit.end_q, pitch, 0)) else root
