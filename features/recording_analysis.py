"""One recording's labels: those that were given, and the rest worked out from its sound."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..catalog.recordings import BACKING, MIX, VOCAL, Part, parts_of, separated_name, summed
from ..music.audio import SAMPLE_RATE, flac_bytes, mono, read_audio
from ..music.chords import harte
from ..music.label_files import Label
from ..support.store import Store
from .audio.beats import beats_in
from .audio.captions import describe_sections
from .audio.chords import chords_in
from .audio.hearing import Hearing, hear
from .audio.key import local_keys_in
from .audio.pitch import track_of_labels, track_pitch
from .audio.sections import find_audio_sections
from .audio.separation import separate
from .audio.spectra import Spectra, spectra_of
from .audio.vocal_notes import find_notes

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
    if any(part.role != MIX for part in parts):
        vocal, backing = (
            summed(store, [part for part in parts if part.role == role], SAMPLE_RATE, n)
            for role, n in ((VOCAL, 1), (BACKING, n_channels))
        )
    else:
        vocal, backing = (
            read_audio(store.read(separated_name(piece_id, role)), n_channels=n)
            for role, n in ((VOCAL, 1), (BACKING, n_channels))
        )
    return np.pad(vocal[: len(backing), 0], (0, max(len(backing) - len(vocal), 0))), backing


def analyze_recording(store: Store, recording: Recording) -> Found:
    """Only what was not given. Of a mix that cannot be separated, nothing is said about a voice."""
    parts, given = parts_of(recording.manifest), recording.given
    found: Found = {"stems": ("given", [])}
    if all(part.role == MIX for part in parts):
        if recording.refusal:
            heard = _Heard(summed(store, parts, SAMPLE_RATE))
            return _harmony_and_beats(heard, given) | _refused(recording.refusal)
        _separate(store, recording, parts)
        found["stems"] = ("demucs", [])
    vocal, backing = load_stems(store, recording.piece_id, recording.manifest, 1)
    if backing.std() <= QUIETEST_BACKING * vocal.std():
        found |= _refused(NO_BACKING)
    heard = _Heard(backing)
    found |= _harmony_and_beats(heard, given) | _voice(vocal, given)

    def known(kind: str) -> list[Label]:
        return given.get(kind) or found.get(kind, ("", []))[1]

    beats = with_downbeats(known("beats"), known("downbeats"))
    if "sections" not in given:
        found["sections"] = (
            "form",
            find_audio_sections(heard.spectra, beats, known("vocal_notes")),
        )
    if recording.caption:
        found["captions"] = ("metadata", [Label(0, np.inf, recording.caption)])
    elif "captions" not in given and not all("\t" in s.text for s in known("sections")):
        captions = describe_sections(
            heard.spectra, known("sections"), beats, known("keys"), recording.declared
        )
        found["captions"] = ("described", captions)
    return found


def with_downbeats(beats: list[Label], downbeats: list[Label]) -> list[Label]:
    times_s = {downbeat.start_s for downbeat in downbeats}
    is_marked = any(beat.value for beat in beats)
    return (
        beats
        if is_marked
        else [beat._replace(value=float(beat.start_s in times_s)) for beat in beats]
    )


@dataclass
class _Heard:
    audio: np.ndarray

    @cached_property
    def hearing(self) -> Hearing:
        return hear(self.audio, SAMPLE_RATE)

    @cached_property
    def spectra(self) -> Spectra:
        return spectra_of(self.audio, SAMPLE_RATE)


def _refused(reason: str) -> Found:
    return {"stems": ("refused", [Label(0, 0, reason)])}


def _separate(store: Store, recording: Recording, parts: list[Part]) -> None:
    names = [separated_name(recording.piece_id, role) for role in (VOCAL, BACKING)]
    if not all(map(store.exists, names)):
        stems = separate(summed(store, parts, SAMPLE_RATE, 2), recording.separator)
        peak = max(1.0, *(float(np.abs(stem).max()) for stem in stems))
        for name, stem in zip(names, (mono(stems[0]), stems[1]), strict=True):
            store.write(name, flac_bytes(stem / peak))


def _harmony_and_beats(heard: _Heard, given: Labels) -> Found:
    found: dict[str, list[Label]] = {}
    if not any(beat.value for beat in given.get("beats", ())):
        beats = beats_in(heard.hearing)
        if "beats" in given:  # they stand, and only their bars are found
            own_s = np.array([beat.start_s for beat in given["beats"]])
            nearest = np.unique(
                np.rint(np.interp(beats.downbeats_s, own_s, range(len(own_s)))).astype(int)
            )
            found["downbeats"] = [Label(time_s, time_s) for time_s in own_s[nearest].tolist()]
        else:
            pairs = zip(beats.times_s.tolist(), beats.is_downbeat.tolist(), strict=True)
            found["beats"] = [
                Label(time_s, time_s, "", float(is_down)) for time_s, is_down in pairs
            ]
    if "chords" not in given:
        found["chords"] = [
            Label(c.start_s, c.end_s, harte(c.chord)) for c in chords_in(heard.hearing)
        ]
    if "keys" not in given:
        found["keys"] = [
            Label(k.start_s, k.end_s, str(k.key)) for k in local_keys_in(heard.hearing)
        ]
    return {kind: ("listener", labels) for kind, labels in found.items()}


def _voice(vocal: np.ndarray, given: Labels) -> Found:
    found: Found = {}
    if not {"vocal_pitch", "vocal_notes"} <= given.keys():
        labelled = given.get("vocal_pitch")
        track = (
            track_of_labels(labelled, len(vocal) / SAMPLE_RATE)
            if labelled
            else track_pitch(vocal, SAMPLE_RATE)
        )
        if "vocal_pitch" not in given:
            frames = zip(
                track.times_s.tolist(), (track.pitch_hz * track.is_voiced).tolist(), strict=True
            )
            found["vocal_pitch"] = ("swift-f0", [Label(t, t, "", hertz) for t, hertz in frames])
        if "vocal_notes" not in given:
            notes = zip(
                *(column.tolist() for column in find_notes(vocal, SAMPLE_RATE, track)[:3]),
                strict=True,
            )
            found["vocal_notes"] = (
                "transcriber",
                [Label(a, b, "", pitch) for a, b, pitch in notes],
            )
    return found
