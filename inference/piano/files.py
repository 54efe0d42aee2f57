"""`continue` and `compose`: takes as MIDI files, each with its plan, its provenance and perhaps audio."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from ...features.analysis.plan_text import plan_bytes
from ...features.epc.files import refuse_to_replace
from ...features.registration import prompt_provenance, register_if_reachable
from ...music.midi_reader import read_midi
from ...music.midi_writer import midi_bytes
from ...support.errors import NotelakeError
from ...support.provenance import FILE_NAME, Provenance, made_from, write_provenance
from ...support.store import store_at, write_file
from .player import Player, load_player
from .playing import Take, perform
from .requests import Request, composition, continuation
from .sampling import Sampling
from .wishes import Wishes

MOST_CANDIDATES = 256
ANY = Wishes()
USUAL = Sampling()


@dataclass(frozen=True)
class Played:
    """A row for each candidate."""

    locations: list[str]
    takes: list[Take]
    provenances: list[Provenance]
    plans: list[str]  # none from a checkpoint that learnt no plans


def continue_midi(
    prompt: str | Path,
    at_s: float | None,
    out: str | Path,
    checkpoint: str | Path | None = None,
    seconds: float = 30.0,
    sampling: Sampling = USUAL,
    wishes: Wishes = ANY,
    candidates: int = 1,
    audio: bool = False,
) -> Played:
    """Write the prompt up to `at_s` (by default all of it), and `seconds` of new music after it."""
    source, paths = read_midi(prompt), _paths(out, candidates)
    for path in paths:
        refuse_to_replace(prompt, path)
    player = load_player(checkpoint, "continue")
    parents = [player.provenance, prompt_provenance(Path(prompt), player.provenance.lake)]

    def request(own: Sampling) -> Request:
        return continuation(player, source, at_s, seconds, wishes, own)

    return _play(player, request, sampling, paths, parents, wishes, audio)


def compose_midi(
    out: str | Path,
    n_bars: int | None = None,
    checkpoint: str | Path | None = None,
    sampling: Sampling = USUAL,
    wishes: Wishes = ANY,
    candidates: int = 1,
    audio: bool = False,
) -> Played:
    """Write a whole piece. It has 32 bars, unless `n_bars`, the plan or the form says otherwise."""
    paths, player = _paths(out, candidates), load_player(checkpoint, "compose")

    def request(own: Sampling) -> Request:
        return composition(player, n_bars, wishes, own)

    return _play(player, request, sampling, paths, [player.provenance], wishes, audio)


def write_take(
    take: Take, out: str | Path, parents: list[Provenance], with_plan: bool = True
) -> Provenance:
    data = midi_bytes(take.piece)
    details = {
        "at_s": take.join_s,
        "n_bars": len(take.plan.values),
        "sha256": hashlib.sha256(data).hexdigest(),
    }
    provenance = made_from("generation", parents, details | asdict(take.request.passage.sampling))
    write_file(out, data)
    if with_plan and take.plan.values.any():
        write_file(plan_path(out), plan_bytes(take.plan, take.tempos))
    write_provenance(store_at(Path(out).parent), provenance, f"{Path(out).name}.{FILE_NAME}")
    return provenance


def plan_path(out: str | Path) -> Path:
    return Path(out).with_suffix(".plan.csv")


def _paths(out: str | Path, candidates: int) -> list[Path]:
    path = Path(out)
    if not 1 <= candidates <= MOST_CANDIDATES:
        raise NotelakeError(f"--candidates must be from 1 to {MOST_CANDIDATES}.")
    if path.is_dir() or path.suffix.lower() not in (".mid", ".midi"):
        raise NotelakeError(
            f"--out names the MIDI file to write, such as piece.mid, and {out} is not one. "
            "--audio adds a WAV."
        )
    store_at(path.parent)  # refuses a file in the folder's place before anything is played
    numbered = [path.with_stem(f"{path.stem}-{number}") for number in range(1, candidates + 1)]
    return numbered if candidates > 1 else [path]


def _play(
    player: Player,
    request: Callable[[Sampling], Request],
    sampling: Sampling,
    paths: list[Path],
    parents: list[Provenance],
    wishes: Wishes,
    audio: bool,
) -> Played:
    """Candidate n is what the seed plus n - 1 gives alone."""
    write_audio = _audio_writer() if audio else None
    seeds = range(sampling.seed, sampling.seed + len(paths))
    takes = perform(player, [request(replace(sampling, seed=seed)) for seed in seeds])
    provenances = []
    for take, path in zip(takes, paths, strict=True):
        # The user's own edited plan is never written over.
        is_given = wishes.plan and Path(wishes.plan).resolve() == plan_path(path).resolve()
        provenances.append(write_take(take, path, parents, not is_given))
        register_if_reachable(provenances[-1], path)
        if write_audio:
            write_audio(take, path.with_suffix(".wav"))
    plans = [str(plan_path(path)) for path in paths if player.has_plans]
    return Played([*map(str, paths)], takes, provenances, plans)


def _audio_writer() -> Callable[[Take, Path], None]:
    """Asked for before playing, so that a missing extra is named before anything is written."""
    from ...music.audio import wav_bytes
    from ..piano_sound import piano_audio

    return lambda take, path: write_file(path, wav_bytes(piano_audio(take.piece)))
