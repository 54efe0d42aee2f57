"""Chords and local keys, from the notes between beats."""

import numpy as np

from ...music.chords import Chord, parse_chord
from ...music.keys import Key
from ...music.piece import Piece
from ..activations import softmax
from ..paths import steadiest_path
from .context_network import Weights, run_network, shipped_weights
from .harmony_frames import BASS, DEPTH, HELD, TUNE, TUNE_LENGTH, Frames, frames_of
from .results import Beats, Chords, Keys

KINDS = """
    maj maj/3 maj/5 min min/b3 min/5 7 7/3 7/5 7/b7 maj7 maj7/7 min7 min7/b3 min7/5 min7/b7
    sus2 sus4 dim dim/b3 hdim7 hdim7/b3 dim7 aug
""".split()  # noqa: SIM905
_ON_C = [chord for kind in KINDS if (chord := parse_chord(f"C:{kind}"))]
CHORDS: list[Chord] = [chord.transposed(root) for root in range(12) for chord in _ON_C]
KEYS = [Key(tonic, is_minor) for tonic in range(12) for is_minor in (False, True)]
# For each signature, its major and its minor key.
RELATIVES = np.array([(2 * tonic, 2 * ((tonic + 9) % 12) + 1) for tonic in range(12)])
# Of each kind: whether it is a major chord, a minor one, a dominant seventh, or diminished.
FAMILIES = np.array(
    [
        [tones <= chord.degrees for tones in ({"3", "5"}, {"b3", "5"}, {"3", "b7"}, {"b5"})]
        for chord in _ON_C
    ],
    np.float32,
)

CHORD_CHANGE_COST = 1.5
SHORTEST_SILENCE_S = 1.5  # a chord lasts through a shorter rest
SIGNATURE_CHANGE_COST, MODE_CHANGE_COST = 130.0, 450.0
MODE_CHANGE_SHARE = 0.08  # of its cost, where the signature changes too
DOUBT_FRAMES = 16  # a key heard for so long is half as clear as it can be
FULL_FRAME = 8.0  # a thicker texture is no more evidence of a key
EDGE_FRAMES, EDGE_WEIGHT = 4, 8.0  # how a piece begins and ends says more than its middle


def find_harmony(piece: Piece, beats: Beats, weights: Weights | None = None) -> tuple[Chords, Keys]:
    """Both cover the piece from 0 to its end. A piece without pitched notes has no keys."""
    weights, frames = weights or shipped_weights(), frames_of(piece, beats)
    scores = chord_scores(frames, weights)
    chances = softmax(scores)
    return _chords(frames, scores, chances), keys_of(frames, key_evidence(frames, chances), weights)


def chord_scores(frames: Frames, weights: Weights) -> np.ndarray:
    """Frames by CHORDS."""
    return run_network(weights, "chords", frames.features).reshape(-1, len(CHORDS))


def key_evidence(frames: Frames, chord_chances: np.ndarray) -> np.ndarray:
    """Frames by channels by pitch classes. Its sum over a passage is what tells the key."""
    chroma, is_heard = frames.chroma, ~frames.is_silent
    chords = (chord_chances.reshape(-1, len(KINDS)) @ FAMILIES).reshape(-1, 12, 4)
    held, bass, tune = (chroma[:, i] + chroma[:, i + 1] for i in (HELD, BASS, TUNE))
    held *= FULL_FRAME / np.maximum(held @ np.ones((12, 1), np.float32), FULL_FRAME)
    major, minor = chords[..., 0], chords[..., 1]
    dominant = np.zeros_like(major)  # a major chord a fifth above, in the frame before
    dominant[1:] = major[:-1, (np.arange(12) + 7) % 12]
    heard, on_downbeat = np.flatnonzero(is_heard), frames.places[:, :1]
    opening, ending = np.zeros((2, len(chroma), 1), np.float32)
    opening[heard[:EDGE_FRAMES]], ending[heard[-EDGE_FRAMES:]] = EDGE_WEIGHT, EDGE_WEIGHT
    channels = (
        *(held, bass, tune, chroma[:, DEPTH], 4 * chroma[:, TUNE_LENGTH]),
        *(major, minor, chords[..., 2], chords[..., 3], 2 * on_downbeat * major),
        *(2 * on_downbeat * minor, 4 * dominant * major, 4 * dominant * minor),
        *(opening * major, opening * minor, ending * major, ending * minor),
    )
    evidence = np.stack(channels, axis=1)
    evidence[~is_heard] = 0
    return evidence


def keys_of(frames: Frames, evidence: np.ndarray, weights: Weights) -> Keys:
    """The signature is followed first, since its mode takes far longer to tell."""
    n, is_heard = len(evidence), ~frames.is_silent
    if not is_heard.any():
        return Keys(np.empty(0), np.empty(0), [], np.empty(0), "recognised")
    scores = evidence.reshape(n, -1) @ weights["keys"]
    off_bar = 1 + 0.1 * (1 - frames.places[:, 0])
    by_signature = np.maximum(scores[:, RELATIVES[:, 0]], scores[:, RELATIVES[:, 1]])
    signature = steadiest_path(by_signature, SIGNATURE_CHANGE_COST * off_bar)
    pairs = RELATIVES[signature]
    share = np.where(np.diff(signature, prepend=0) != 0, np.float32(MODE_CHANGE_SHARE), off_bar)
    mode = steadiest_path(np.take_along_axis(scores, pairs, 1), MODE_CHANGE_COST * share)
    firsts, edges_s, keys = _spans(pairs[np.arange(n), mode], frames)
    n_heard = np.add.reduceat(is_heard, firsts, dtype=int)[:, None]
    chances = softmax(np.add.reduceat(scores, firsts) / (n_heard + DOUBT_FRAMES))
    confidence = chances[np.arange(len(keys)), keys]
    return Keys(edges_s[:-1], edges_s[1:], [KEYS[key] for key in keys], confidence, "recognised")


def _chords(frames: Frames, scores: np.ndarray, chances: np.ndarray) -> Chords:
    path = steadiest_path(scores, np.full(len(scores), CHORD_CHANGE_COST, np.float32))
    sure = chances[np.arange(len(path)), path]
    firsts, edges_s, is_silent = _spans(frames.is_silent, frames)
    is_long = np.diff(edges_s) >= SHORTEST_SILENCE_S
    is_long[[0, -1]] = True
    is_rest = np.repeat(is_silent & is_long, np.diff(firsts, append=len(path)))
    path[is_rest], sure[is_rest] = -1, 1
    firsts, edges_s, found = _spans(path, frames)
    confidence = np.add.reduceat(sure, firsts) / np.diff(firsts, append=len(path))
    chords = [CHORDS[i] if i >= 0 else None for i in found.tolist()]
    return Chords(edges_s[:-1], edges_s[1:], chords, confidence, "recognised")


def _spans(values: np.ndarray, frames: Frames) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Of each run of equal values: its first frame, its edges, and the value."""
    firsts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    return firsts, frames.edges_s[np.append(firsts, len(values))], values[firsts]
