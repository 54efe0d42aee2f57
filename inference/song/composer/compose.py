"""Lyrics into a song that has a melody, a key and sections, and as yet no chords."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ....features.melody.lead import STEPS_PER_QUARTER, Notes
from ....music.lyrics import Stanza, parse_lyrics
from ....music.song import MAX_SONG_S, Melody, Section, Song, Syllable
from ....music.timeline import Timeline
from ....support.errors import NotelakeError
from ....support.progress import progress
from .adapting import adapted
from .asked import asked_classes
from .chords import chord_tones
from .form import Form, Phrase, form_of, give_bars
from .loading import Composer, load_composer
from .steering import reference_classes, syllables_per_second
from .tunes import HELD_AT_LEAST, Order, Writer
from .wishes import Frame, Wishes, frame_of
from .words import Part, Words, parts_of

SWUNG_EIGHTH = 8 / 3  # steps into its beat
MOST_REWRITES = 100


def compose_melody(
    lyrics: str | Sequence[Stanza],
    wishes: Wishes | None = None,
    composer: Composer | None = None,
    name: str = "The lyrics",
) -> Song:
    """`lyrics` is their text. Bar 0 is left for a pickup. The same wishes give the same melody."""
    wishes, composer = wishes or Wishes(), composer or load_composer()
    parts = parts_of(parse_lyrics(lyrics, name)[0] if isinstance(lyrics, str) else lyrics, name)
    frame, form = frame_of(parts, wishes, composer), form_of(parts)
    asked = asked_classes(wishes.attributes, list(form.tunes))
    n_chord_bars = {
        b.label: len(b.bars) for b in reversed(wishes.chords.blocks if wishes.chords else [])
    }

    orders, bar_s = [], frame.room.bar / STEPS_PER_QUARTER * 60 / frame.tempo
    for label, tune in form.tunes.items():
        orders.append(
            Order(tune, reference_classes(frame.reference, label, len(tune)), asked[label])
        )
        pace = syllables_per_second(orders[-1].classes, asked[label], composer.edges, frame.tempo)
        give_bars(tune, frame.room, pace * bar_s, n_chord_bars.get(label))
    outline, slots = _outline(parts, form, frame, n_chord_bars)
    if outline.timeline.end_s > MAX_SONG_S:
        raise NotelakeError(
            f"{name} would take over the limit of {MAX_SONG_S // 60} minutes to sing."
        )

    guides: dict[Phrase, np.ndarray] = {}
    if wishes.chords:
        tones = chord_tones(wishes.chords, outline, frame.shift)
        for start, _, phrase, _ in slots:
            guides.setdefault(phrase, tones[start - frame.room.pickup :])
    writer = Writer(composer, frame, np.random.default_rng(wishes.seed), guides)
    with progress("Composing", len(orders)) as advance:
        for order in orders:
            writer.write(order)
            advance()
    return _original(outline, slots, writer)


Slot = tuple[int, int, Phrase, Words]  # its first step, and its line of the lyrics


def _outline(
    parts: list[Part], form: Form, frame: Frame, n_chord_bars: dict[str | None, int]
) -> tuple[Song, list[Slot]]:
    """The song without its notes."""
    sections, slots, bar = [], [], 1
    for part, phrases in zip(parts, form.sections, strict=True):
        first_bar = bar
        for line, phrase, words in phrases:
            slots.append((bar * frame.room.bar, line, phrase, words))
            bar += phrase.n_bars
        n_bars = max(bar - first_bar + (bar - first_bar) % 2, n_chord_bars.get(part.label, 0))
        sections.append(Section(part.label, first_bar, n_bars, style=part.style))
        bar = first_bar + n_bars
    timeline = Timeline(((frame.room.bar // STEPS_PER_QUARTER, 4),) * bar, ((0.0, frame.tempo),))
    nothing = Melody(np.zeros(0), np.zeros(0), np.zeros(0, int))
    return Song(timeline, nothing, ((0.0, frame.key),), sections=tuple(sections)), slots


def _original(outline: Song, slots: list[Slot], writer: Writer) -> Song:
    """Phrases are written again until dedup could not link the song to any training song's family."""
    from ....features.melody.likeness import KnownPieces

    known = KnownPieces(writer.composer.prints)
    for _ in range(MOST_REWRITES):
        song, slot_of_note = _sung(outline, slots, writer.notes, writer.frame)
        shared = known.shared_notes(song.timeline.seconds(song.melody.start_q), song.melody.pitch)
        if not len(shared):
            return song
        writer.rewrite(slots[slot_of_note[writer.random.choice(shared)]][2])
    raise NotelakeError(
        "The composer keeps writing tunes of the songs that it learned from. Try another --seed or "
        "fewer --attribute options, or train it on more songs."
    )


def _sung(
    outline: Song, slots: list[Slot], tunes: dict[Phrase, Notes], frame: Frame
) -> tuple[Song, np.ndarray]:
    """Also gives each note's slot."""
    room, sung = frame.room, []
    for _, _, phrase, words in slots:
        grid = np.arange(-room.pickup, room.latest(phrase.n_bars) + 1, room.shortest)
        is_own = words.letters == phrase.words.letters
        sung.append(
            tunes[phrase] if is_own else adapted(tunes[phrase], words.prosody, grid, room.bar)
        )

    entries = [slot[0] + notes.onset[0] for slot, notes in zip(slots, sung, strict=True)]
    entries.append(outline.timeline.n_bars * room.bar)
    onsets, ends, syllables = [], [], []
    for (start, line, phrase, words), notes, entry in zip(slots, sung, entries[1:], strict=True):
        syllables += syllables_on(words, notes.syllable, line, sum(map(len, onsets)))
        onsets.append(start + notes.onset)
        ends.append(onsets[-1] + notes.length)
        # A last note is held, a section's for longer, and then the singer breathes.
        held = onsets[-1][-1] + HELD_AT_LEAST * (1 + phrase.is_closing + phrase.is_final)
        stop = min(entry, start + phrase.n_bars * room.bar + room.breath) - room.breath
        ends[-1][-1] = min(max(ends[-1][-1], held), stop)
    start_q, end_q = (_quarters(np.concatenate(steps), frame.is_swung) for steps in (onsets, ends))
    pitch = np.concatenate([notes.pitch for notes in sung]) + frame.shift
    song = replace(outline, melody=Melody(start_q, end_q, pitch), syllables=tuple(syllables))
    return song, np.repeat(np.arange(len(slots)), [len(notes.pitch) for notes in sung])


def syllables_on(words: Words, of_notes: np.ndarray, line: int, first_note: int) -> list[Syllable]:
    """`of_notes` is each note's syllable. One without text joins the one before."""
    syllables: list[Syllable] = []
    for syllable, n_notes in zip(words.syllables, np.bincount(of_notes).tolist(), strict=True):
        if syllables and not syllable.text:
            held = syllables.pop()
            syllables.append(
                replace(held, n_notes=held.n_notes + n_notes, ends_word=syllable.ends_word)
            )
        else:
            syllables.append(replace(syllable, first_note=first_note, n_notes=n_notes, line=line))
        first_note += n_notes
    return syllables


def _quarters(steps: np.ndarray, is_swung: bool) -> np.ndarray:
    if is_swung:
        steps = steps // 4 * 4 + np.interp(steps % 4, [0, 2, 4], [0, SWUNG_EIGHTH, 4])
    return steps / STEPS_PER_QUARTER
