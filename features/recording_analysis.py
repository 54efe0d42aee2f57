"""One recording's labels: those that were given, and the rest worked out from its sound."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..catalog.recordings import BACKING, MIX, VOCAL, Part, parts_of, separated_name, summed
from ..music.audio import SAMPLE_RATE, flac_bytes, mono, read_audio
from ..music.chords import harte
from ..music.label_files import Label
from ..support.store import Store
from .audio.beats import beats_in
from .audio.captions import describe_sections
from .audio.chords import chords_in
from .audio.hearing import hearing_of
from .audio.key import local_keys_in
from .audio.pitch import track_of_labels, track_pitch
from .audio.sections import find_audio_sections
from .audio.separation import separate
from .audio.spectra import Spectra, spectra_of
from .audio.vocal_notes import find_notes
from .paths import nearest

VERSION = 1  # a change makes every lake analyse its recordings again
QUIETEST_BACKING = 0.03  # of the vocal's level: less is an unaccompanied voice
NO_BACKING = "it has no accompaniment"

Labels = dict[str, list[Label]]  # by kind
Found = dict[str, tuple[str, list[Label]]]  # by kind, with its source


@dataclass(frozen=True)
class Recording:
    piece_id: str
    manifest: bytes
    given: Labels
    declared: str  # its genre and instruments
    caption: str  # from a metadata table
    separator: str
    refusal: str | None  # why the separator cannot be used


def load_stems(
    store: Store, piece_id: str, manifest: bytes, n_channels: int
) -> tuple[np.ndarray, np.ndarray]:
    """The vocal, mono, and the backing as (samples, channels), at 44.1 kHz and of one length."""
    parts = parts_of(manifest)

    def stem(role: str, n_channels: int) -> np.ndarray:
        if all(part.role == MIX for part in parts):
            return read_audio(store.read(separated_name(piece_id, role)), n_channels=n_channels)
        return summed(store, [part for part in parts if part.role == role], SAMPLE_RATE, n_channels)

    vocal, backing = stem(VOCAL, 1), stem(BACKING, n_channels)
    return np.pad(vocal[: len(backing), 0], (0, max(len(backing) - len(vocal), 0))), backing


def analyze_recording(store: Store, recording: Recording) -> Found:
    """Only what was not given. Of a mix that cannot be separated, nothing is said about a voice."""
    parts, given = parts_of(recording.manifest), recording.given
    found: Found = {"stems": ("given", [])}
    if all(part.role == MIX for part in parts):
        if recording.refusal:
            spectra = partial(spectra_of, summed(store, parts, SAMPLE_RATE), SAMPLE_RATE)
            return _harmony_and_beats(spectra, given) | _refused(recording.refusal)
        _separate(store, recording, parts)
        found["stems"] = ("demucs", [])
    vocal, backing = load_stems(store, recording.piece_id, recording.manifest, 1)
    if backing.std() <= QUIETEST_BACKING * vocal.std():
        found |= _refused(NO_BACKING)
    spectra = cache(partial(spectra_of, backing, SAMPLE_RATE))  # full labels need none
    found |= _harmony_and_beats(spectra, given) | _voice(vocal, given)

    def known(kind: str) -> list[Label]:
        return given.get(kind) or found.get(kind, ("", []))[1]

    beats = _with_downbeats(known("beats"), known("downbeats"))
    if "sections" not in given:
        found["sections"] = "form", find_audio_sections(spectra(), beats, known("vocal_notes"))
    if recording.caption:
        found["captions"] = "metadata", [Label(0, np.inf, recording.caption)]
    elif "captions" not in given and not all("\t" in s.text for s in known("sections")):
        captions = describe_sections(
            spectra(), known("sections"), beats, known("keys"), recording.declared
        )
        found["captions"] = "described", captions
    return found


def _with_downbeats(beats: list[Label], downbeats: list[Label]) -> list[Label]:
    if any(beat.value for beat in beats):
        return beats
    times_s = {downbeat.start_s for downbeat in downbeats}
    return [beat._replace(value=float(beat.start_s in times_s)) for beat in beats]


def _refused(reason: str) -> Found:
    return {"stems": ("refused", [Label(0, 0, reason)])}


def _separate(store: Store, recording: Recording, parts: list[Part]) -> None:
    names = [separated_name(recording.piece_id, role) for role in (VOCAL, BACKING)]
    if not all(map(store.exists, names)):
        stems = separate(summed(store, parts, SAMPLE_RATE, 2), recording.separator)
        peak = max(1.0, *(float(np.abs(stem).max()) for stem in stems))
        for name, stem in zip(names, (mono(stems[0]), stems[1]), strict=True):
            store.write(name, flac_bytes(stem / peak))


def _harmony_and_beats(spectra: Callable[[], Spectra], given: Labels) -> Found:
    has_bars = any(beat.value for beat in given.get("beats", ()))
    if has_bars and {"chords", "keys"} <= given.keys():
        return {}
    hearing, found = hearing_of(spectra()), {}
    beats = beats_in(hearing)
    if "beats" not in given:
        found["beats"] = _instants(beats.times_s, beats.is_downbeat)
    elif not has_bars:  # the given beats stand, and only their bars are found
        own_s = np.array([beat.start_s for beat in given["beats"]])
        downbeats_s = own_s[np.unique(nearest(own_s, beats.downbeats_s)[0])]
        found["downbeats"] = [Label(time_s, time_s) for time_s in downbeats_s.tolist()]
    if "chords" not in given:
        chords = chords_in(hearing, beats)
        found["chords"] = [Label(c.start_s, c.end_s, harte(c.chord)) for c in chords]
    if "keys" not in given:
        found["keys"] = [Label(k.start_s, k.end_s, str(k.key)) for k in local_keys_in(hearing)]
    return {kind: ("listener", labels) for kind, labels in found.items()}


def _voice(vocal: np.ndarray, given: Labels) -> Found:
    found: Found = {}
    if {"vocal_pitch", "vocal_notes"} <= given.keys():
        return found
    if "vocal_pitch" in given:
        track = track_of_labels(given["vocal_pitch"], len(vocal) / SAMPLE_RATE)
    else:
        track = track_pitch(vocal, SAMPLE_RATE)
        found["vocal_pitch"] = (
            "swift-f0",
            _instants(track.times_s, track.pitch_hz * track.is_voiced),
        )
    if "vocal_notes" not in given:
        notes = np.column_stack(find_notes(vocal, SAMPLE_RATE, track)).tolist()
        found["vocal_notes"] = "transcriber", [Label(a, b, "", pitch) for a, b, pitch in notes]
    return found


def _instants(times_s: np.ndarray, values: np.ndarray) -> list[Label]:
    return [Label(t, t, "", value) for t, value in np.column_stack([times_s, values]).tolist()]
