"""The score with the writer's chords, key and tempo, before it is planned."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from ...music.chord_files import Chart
from ...music.keys import Key, parse_key
from ...music.song import Section, Song
from ...support.errors import NotelakeError
from .given_chords import chord_tone_share, with_chart
from .harmonizer import Harmonizer, find_keys, key_probabilities
from .settings import Settings

PLAUSIBLE_KEY = 0.1  # of the likeliest key's probability
OTHER_KEY_GAIN = 0.25  # in the share of the melody on chord tones


def with_chords(
    score: Song, chart: Chart, sections: Sequence[Section], settings: Settings
) -> tuple[Song, list[str]]:
    """Chords may be typed in the key that is asked for. The melody then goes to meet them."""
    song, notices = with_chart(score, chart, sections)
    share = {n: chord_tone_share(_melody_moved(song, n), song.chords) for n in range(-6, 6)}
    shift = max(share, key=lambda n: share[n])
    if share[shift] - share[0] < OTHER_KEY_GAIN:
        return song, notices
    is_asked = (
        settings.key if settings.transpose is None else (settings.transpose - shift) % 12 == 0
    )
    if is_asked:
        return with_chart(transposed(score, settings.transpose or shift), chart, sections)
    clash = (
        f"The chords of {chart.name} are kept, but would suit the melody better {_steps(-shift)}."
    )
    return song, [*notices, clash]


def in_key(
    song: Song, settings: Settings, harmonizer: Harmonizer | None, is_key_sure: bool = False
) -> Song:
    """The song with its keys, transposed as asked.

    A key that the melody can be heard in is taken as a correction, and any other as a request.
    """
    if is_key_sure:
        chances, keys = defaultdict(float, {song.keys[0][1]: 1.0}), song.keys
    else:
        chances, keys = key_probabilities(song, harmonizer), find_keys(song, harmonizer)
    found = max(chances, key=lambda key: chances[key])
    shift, heard = (settings.transpose or song.transposition) - song.transposition, found
    if settings.key:
        wanted = parse_key(settings.key)
        relative = Key((found.tonic + (3 if found.is_minor else -3)) % 12, not found.is_minor)
        if settings.transpose is None and chances[wanted] < PLAUSIBLE_KEY * chances[found]:
            if wanted.tonic == found.tonic:
                raise NotelakeError(
                    f"The melody is in {found}, and transposing cannot make it {wanted}. To have it "
                    f"harmonised in {wanted} as it stands, add --transpose 0."
                )
            source = found if found.is_minor == wanted.is_minor else relative
            shift = (wanted.tonic - source.tonic + 6) % 12 - 6
        heard = wanted.transposed(-shift)
    main = found if any(key == found for _, key in keys) else keys[0][1]
    song = replace(song, keys=tuple((q, heard if key == main else key) for q, key in keys))
    if not 0 <= song.melody.pitch.min() + shift <= song.melody.pitch.max() + shift < 128:
        raise NotelakeError(f"Transposed {_steps(shift)}, the melody leaves the range of MIDI.")
    return transposed(song, shift)


def transposed(song: Song, semitones: int) -> Song:
    return replace(
        _melody_moved(song, semitones),
        transposition=song.transposition + semitones,
        keys=tuple((q, key.transposed(semitones)) for q, key in song.keys),
        chords=tuple(
            replace(s, chord=s.chord and s.chord.transposed(semitones)) for s in song.chords
        ),
    )


def at_tempo(song: Song, beats_per_minute: float) -> Song:
    """Tempo changes keep their proportions."""
    ratio = beats_per_minute / tempo_of(song)
    tempos = tuple((q, per_minute * ratio) for q, per_minute in song.timeline.tempos)
    return replace(song, timeline=replace(song.timeline, tempos=tempos))


def tempo_of(song: Song) -> float:
    """In quarter notes a minute, or dotted ones in 6/8, 9/8 and 12/8."""
    meters = song.timeline.meters
    count, unit = max(dict.fromkeys(meters), key=meters.count)
    return song.timeline.quarters_per_minute / (1.5 if unit == 8 and count in (6, 9, 12) else 1)


def transposition_notice(song: Song) -> str:
    key, semitones = song.key_at(song.melody.start_q[0]), song.transposition
    return f"The melody was transposed {_steps(semitones)}, from {key.transposed(-semitones)} to {key}."


def _melody_moved(song: Song, semitones: int) -> Song:
    return replace(song, melody=song.melody._replace(pitch=song.melody.pitch + semitones))


def _steps(semitones: int) -> str:
    return f"{abs(semitones)} semitone{'s' * (abs(semitones) != 1)} {'up' if semitones > 0 else 'down'}"
