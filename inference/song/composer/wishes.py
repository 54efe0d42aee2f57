"""From what the writer asked for to what holds for the whole melody: tempo, meter, key, reference."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np

from ....features.harmony.grid import major_tonic
from ....features.harmony.key_finding import keys_and_probabilities
from ....features.melody.bank import Outline, Reference, penalty, reference_of
from ....features.melody.emotion import emotion_of
from ....features.melody.from_song import lead_of
from ....features.melody.lead import (
    BAR_STEPS,
    COMMON,
    EMOTIONS,
    LANGUAGES,
    LOWEST_CENTRE,
    METERS,
    WALTZ,
    WIDEST_SPAN,
    Setting,
)
from ....features.melody.prosody import TONE
from ....music.chord_files import Chart
from ....music.keys import Key, parse_key
from ....music.song import Song, text_of
from ....support.errors import NotelakeError
from ..band.style_files import Style
from ..band.styles import understand
from .chords import key_of_chart
from .form import Room, room_at
from .loading import Composer
from .steering import model_label
from .words import Part

TEMPOS = {
    "piano ballad": 74, "cinematic": 76, "reggae": 78, "soul": 84, "folk": 96, "pop": 100,
    "funk": 104, "country": 108, "bossa nova": 116, "rock": 120, "jazz": 120, "electronic": 124,
}  # fmt: skip
TEMPO_PER_ENERGY, WALTZ_TEMPO_FACTOR = 0.2, 1.3
WALTZ_WORDS = re.compile(r"waltz|[华華][尔爾][兹茲]|[圆圓]舞", re.I)
HALF_RANGE = WIDEST_SPAN // 2  # semitones from the middle of the voice
MOST_ACCIDENTALS = 4
SLOWEST, FASTEST = 40, 200  # of a tempo that is taken from a reference
SURE_EMOTION = 2.5  # so that one sad word does not put a song in a minor key
NEAR_TEMPO, ENOUGH_REFERENCES = 0.3, 12  # the first in octaves
# The only wordless corpus that we know of, POP909, is Mandarin pop.
KINDRED = {"english": ("english",), "mandarin": ("mandarin", "none")}


@dataclass(frozen=True)
class Wishes:
    """None leaves the choice to the composer. docs/melody.md explains them."""

    style: str = ""
    key: str | None = None
    tempo: float | None = None
    meter: str | None = None
    emotion: str | None = None
    attributes: str = ""  # as in "density=7; chorus: height=high"
    reference: Song | None = None
    chords: Chart | None = None
    voice_range: tuple[int, int] = (55, 73)  # the lowest and highest MIDI pitches
    seed: int = 0


@dataclass(frozen=True)
class Frame:
    setting: Setting
    reference: Reference | None  # None if the composer's bank is empty
    key: Key
    tempo: float
    is_swung: bool
    room: Room
    shift: int  # from the lead's pitches to the song's
    lowest: int  # of the lead's pitches
    highest: int


def frame_of(parts: list[Part], wishes: Wishes, composer: Composer) -> Frame:
    # Clauses that name a section, as in "chorus: rock", say nothing about the whole.
    words = "; ".join(c for c in re.split(r"[;；\n]", wishes.style) if not re.search("[:=：]", c))
    style, lines = understand(words), [line for part in parts for line in part.lines]
    own = wishes.reference and _own_reference(wishes.reference, composer)
    meter = _meter(wishes.meter, words, own)
    tempo = wishes.tempo or _tempo(style, meter, own)
    said = " ".join(text_of(line.syllables) for line in lines)
    emotion = _emotion(wishes.emotion, style.description, said)
    asked = parse_key(wishes.key) if wishes.key else None
    key = (wishes.chords and key_of_chart(wishes.chords)) or asked
    is_sad = own.setting.is_minor if own and not wishes.emotion else EMOTIONS[emotion] == "negative"
    is_minor = key.is_minor if key else is_sad
    has_tone = np.concatenate([line.prosody[:, TONE] > 0 for line in lines])
    language = LANGUAGES.index("mandarin" if has_tone.mean() > 0.5 else "english")
    setting = Setting(meter, int(is_minor), 0, round(tempo), emotion, language)
    outline = Outline(np.array([*map(len, lines)]), np.array([model_label(p.label) for p in parts]))
    reference = own or nearest_reference(composer.bank, outline, setting)

    # Chords may be typed in another key than the one asked for. The song is then moved later.
    later = (major_tonic(asked) - major_tonic(key) + 6) % 12 - 6 if key and asked else 0
    low, high = (pitch - later for pitch in wishes.voice_range)
    middle = (low + high) // 2
    key = key or _key_around(middle, reference, bool(is_minor))
    centre = LOWEST_CENTRE + (middle - major_tonic(key)) % 12
    shift, room = middle - centre, room_at(tempo, BAR_STEPS[meter], bool(style.swing))
    limits = max(low, middle - HALF_RANGE) - shift, min(high, middle + HALF_RANGE) - shift
    setting = setting._replace(centre=centre)
    return Frame(setting, reference, key, float(tempo), bool(style.swing), room, shift, *limits)


def nearest_reference(
    bank: list[Reference], outline: Outline, setting: Setting
) -> Reference | None:
    """By the paper's penalty, among those whose rhythms and heights would mean the same here."""
    tests = (
        lambda other: other.meter == setting.meter,
        lambda other: abs(math.log2(max(other.tempo, 1) / setting.tempo)) < NEAR_TEMPO,
        lambda other: LANGUAGES[other.language] in KINDRED[LANGUAGES[setting.language]],
        lambda other: other.is_minor == setting.is_minor,
    )
    for test in tests:
        passed = [reference for reference in bank if test(reference.setting)]
        bank = passed if len(passed) >= ENOUGH_REFERENCES else bank
    return min(bank, key=lambda reference: penalty(outline, reference.outline), default=None)


def _own_reference(song: Song, composer: Composer) -> Reference:
    if 2 * len(song.syllables) < len(song.melody.pitch):  # a title, or the words of one verse
        song = replace(song, syllables=())
    try:
        lead = lead_of(replace(song, keys=keys_and_probabilities(song, None)[0]))
    except NotelakeError as error:
        raise NotelakeError(f"{song.title} cannot be the reference: {error}.") from error
    return reference_of(lead, composer.edges)


def _tempo(style: Style, meter: int, own: Reference | None) -> float:
    if own:
        return min(max(own.setting.tempo, SLOWEST), FASTEST)
    mood = 1 + TEMPO_PER_ENERGY * np.clip(style.energy, -0.6, 0.6)
    usual = TEMPOS.get(style.name, TEMPOS["pop"])
    return round(usual * mood * (WALTZ_TEMPO_FACTOR if meter == WALTZ else 1))


def _meter(asked: str | None, style: str, own: Reference | None) -> int:
    if asked is None:
        return WALTZ if WALTZ_WORDS.search(style) else (own and own.setting.meter) or COMMON
    if asked.strip() not in METERS:
        raise NotelakeError(f"The composer writes in {' or '.join(METERS)}, not in {asked}.")
    return METERS[asked.strip()]


def _emotion(asked: str | None, style: str, lyrics: str) -> int:
    """The writer's word comes first, then the style's mood, then the lyrics'."""
    mood = "negative" if "dark" in style else "positive" if "bright" in style else ""
    name = asked.strip().lower() if asked else mood
    name = {"sad": "negative", "happy": "positive"}.get(name, name)
    if name not in EMOTIONS:
        raise NotelakeError(f"--emotion is {asked}. Choose from {', '.join(EMOTIONS[1:])}.")
    return EMOTIONS.index(name) or emotion_of(lyrics, SURE_EMOTION)


def _key_around(middle: int, reference: Reference | None, is_minor: bool) -> Key:
    """The tune lies around its tonic as the reference does, in a key that is easy to read."""
    is_alike = reference and reference.setting.is_minor == is_minor
    centre = reference.setting.centre if reference and is_alike else 64 - 4 * is_minor
    keys = (Key((middle - centre + step - 3 * is_minor) % 12, is_minor) for step in (0, 1, -1))
    return next(key for key in keys if abs(key.sharps) <= MOST_ACCIDENTALS)
