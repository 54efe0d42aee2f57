"""Makes the voice bank: `python -m notelake.inference.song.singer.bank_builder`."""

from collections.abc import Sequence

import numpy as np
from scipy.signal import filtfilt, iirnotch

from ....features.voice import vocoder
from ....features.voice.vocoder import FRAME_RATE
from ....support.parallel import workers
from ....support.progress import progress
from ....support.store import write_file
from . import bank
from .bank_script import script
from .bank_speaker import PITCH_HZ, RATE, Speaker, Take
from .phones import GLIDING_VOWELS, PAUSE, PHONES, TONES, VOWELS

WHISTLES_HZ = (4800, 9600)  # the speaker's last layer leaves faint tones at its own frame rate
SILENCE_DB = 38  # below a line's loudest frame
FADED_DB = {False: 30, True: 16}  # below a unit's loudest frame, for a noise and for a tone
CLOSURE_FRAMES = (9, 6)  # of silence that a stop keeps before and after its burst
VOICED = 0.55
UNVOICED_ODDNESS = 2.5
N_STATES = 3
N_ROUNDS = 4
TRUST_S = 0.012  # each frame that a phone strays this far from the speaker's times costs one nat


def build_bank(takes: Sequence[Take]) -> bank.Bank:
    envelopes, periodicities, guesses = zip(*map(_analysed, takes), strict=True)
    phones = [np.array([PHONES.index(phone.name) for phone in take.phones]) for take in takes]
    sounds = [_observed(*line) for line in zip(envelopes, periodicities, strict=True)]
    lines, misfit = align(sounds, phones, guesses)
    offsets = np.cumsum([0, *map(len, envelopes)])
    starts = np.concatenate([line[:-1] + at for line, at in zip(lines, offsets, strict=False)])
    ends = np.append(starts[1:], offsets[-1])
    phone, envelope = np.concatenate(phones), np.concatenate(envelopes)
    is_strong = np.array([it.is_strong for take in takes for it in take.phones])
    periodicity, names = np.concatenate(periodicities), np.array(PHONES)[phone]
    levels_db = 10 * np.log10(10 ** (envelope / 10) @ vocoder.BAND_WIDTHS_HZ[: bank.N_STORED_BANDS])
    is_voiced = periodicity[:, 0] >= VOICED * bank.PERIODICITY_STEPS
    edges, oddness = np.zeros((len(phone), 3), np.int32), np.zeros(len(phone), np.float32)
    for at, (name, start, end) in enumerate(zip(names, starts, ends, strict=True)):
        edges[at] = start + _usable(name, levels_db[start:end])
        if name in TONES:  # creak and whisper, mostly at the end of a line
            oddness[at] = UNVOICED_ODDNESS * (1 - is_voiced[edges[at, 0] : edges[at, 2]].mean())
        if name == PAUSE:  # never sung, and silence takes no room in the file
            envelope[start + 2 : end - 2] = periodicity[start + 2 : end - 2] = 0
    unit_misfit = np.add.reduceat(misfit, starts) / (ends - starts)
    for kind in np.unique(2 * phone + is_strong):
        same = 2 * phone + is_strong == kind
        lengths = np.log(edges[same, 2] - edges[same, 0])
        oddness[same] += np.maximum(unit_misfit[same] / np.median(unit_misfit[same]) - 1, 0)
        oddness[same] += (lengths - np.percentile(lengths, 60)) ** 2
    return bank.Bank(envelope, periodicity, phone, is_strong, edges, oddness)


def _analysed(take: Take) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frames as the bank stores them, and a first guess at the edges of the phones."""
    audio = take.audio
    for hz in WHISTLES_HZ:
        audio = filtfilt(*iirnotch(hz, hz / 40, RATE), audio)
    frames = vocoder.analyse(audio, RATE, np.full(len(audio) * FRAME_RATE // RATE, PITCH_HZ))
    levels = vocoder.level_db(frames.envelope_db)
    edges = np.append(take.starts_s * FRAME_RATE, len(levels))
    last_heard = np.flatnonzero(levels > levels.max() - SILENCE_DB)[-1]
    edges[-2] = np.clip(last_heard, edges[-3] + 2 * N_STATES, edges[-2])
    envelope = frames.envelope_db[:, : bank.N_STORED_BANDS] - vocoder.FLOOR_DB
    periodicity = frames.periodicity[:, : bank.N_STORED_PERIODICITIES] * bank.PERIODICITY_STEPS
    return np.rint(envelope.clip(0, 255)).astype("u1"), np.rint(periodicity).astype("u1"), edges


def _observed(envelope: np.ndarray, periodicity: np.ndarray) -> np.ndarray:
    cepstra = bank.cepstra(np.maximum(envelope, 40))
    return np.hstack([cepstra, np.gradient(cepstra[:, :8], axis=0), periodicity[:, :2]])


def align(
    sounds: Sequence[np.ndarray], phones: Sequence[np.ndarray], guesses: Sequence[np.ndarray]
) -> tuple[list[np.ndarray], np.ndarray]:
    """The edges of each line's phones, and how badly each frame fits its phone.

    Viterbi training of one Gaussian for each third of a phone, held near the guessed edges.
    """
    states = [(line[:, None] * N_STATES + np.arange(N_STATES)).ravel() for line in phones]
    paths = [
        np.interp(np.arange(len(sound)), guess, np.arange(len(guess)) * N_STATES).astype(int)
        for sound, guess in zip(sounds, guesses, strict=True)
    ]
    heard, misfit = np.concatenate(sounds), []
    for _ in range(N_ROUNDS):
        state = np.concatenate([line[path] for line, path in zip(states, paths, strict=True)])
        count = np.bincount(state, minlength=len(PHONES) * N_STATES)[:, None] + 1e-3
        mean, spread = np.zeros((2, len(count), heard.shape[1]))
        np.add.at(mean, state, heard / count[state])
        squares = (heard - mean[state]) ** 2
        np.add.at(spread, state, squares)
        spread = (spread + 30 * squares.mean(0)) / (count + 30)  # rare phones borrow from all
        paths, misfit = [], []
        for sound, line, guess in zip(sounds, states, guesses, strict=True):
            distance = ((sound[:, None] - mean[line]) ** 2 / spread[line]).sum(2)
            frame = np.arange(len(sound))[:, None] + 0.5
            stray = np.abs(frame - frame.clip(guess[:-1], guess[1:])) / (TRUST_S * FRAME_RATE)
            cost = (distance + np.log(spread[line]).sum(1)) / 2 + stray.repeat(N_STATES, 1) ** 2 / 2
            paths.append(_cheapest_path(cost))
            misfit.append(distance[np.arange(len(sound)), paths[-1]])
    edges = [np.searchsorted(path, np.arange(0, path[-1] + 2, N_STATES)) for path in paths]
    return edges, np.concatenate(misfit)


def _cheapest_path(cost: np.ndarray) -> np.ndarray:
    """Through every column in order, one row at a time."""
    total = np.append(cost[0, 0], np.full(cost.shape[1] - 1, np.inf))
    has_moved = np.zeros(cost.shape, bool)
    for row in range(1, len(cost)):
        has_moved[row, 1:] = total[:-1] < total[1:]
        total[1:] = np.minimum(total[:-1], total[1:])
        total += cost[row]
    path = np.full(len(cost), cost.shape[1] - 1)
    for row in range(len(cost) - 1, 0, -1):
        path[row - 1] = path[row] - has_moved[row, path[row]]
    return path


def _usable(name: str, levels_db: np.ndarray) -> np.ndarray:
    """A unit's edges, without the pause that the speaker may have made beside it."""
    is_tone = name in TONES
    heard = np.flatnonzero(levels_db > levels_db.max() - FADED_DB[is_tone])
    before, after = (0, 0) if is_tone else CLOSURE_FRAMES
    start, end = max(0, heard[0] - before), min(len(levels_db), heard[-1] + 1 + after)
    if end - start < N_STATES:
        start, end = 0, len(levels_db)
    # A diphthong is held before it glides, and a vowel before it fades.
    share = 0.3 if name in GLIDING_VOWELS else 0.45 if name in VOWELS else 0.5
    return np.array([start, start + round(share * (end - start)), end])


def main() -> None:
    speaker, lines, takes = Speaker(), script(), []
    with progress("Speaking", len(lines)) as advance, workers() as threads:
        for take in threads.map(speaker.say, lines):
            takes.append(take)
            advance()
    write_file(bank.BANK_PATH, build_bank(takes).to_bytes())


if __name__ == "__main__":
    main()
