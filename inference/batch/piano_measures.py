"""All the measures of a piano sample. Every system is measured alike, from its notes alone."""

import numpy as np

from ...features.analysis.results import bar_lines_s
from ...features.analysis.whole import Analysis
from ...music.piece import Piece
from ..measures import join, structure
from ..measures.playing import playing

SEAM_BARS = 2
USUAL_BAR_S, BAR_LIMITS_S = 2.0, (1.0, 6.0)
RECENT_BARS = 4


def whole_measures(piece: Piece, heard: Analysis, from_s: float) -> dict[str, float]:
    """Of the music from `from_s` on. What comes before counts as heard."""
    played, figures = playing(piece, from_s, piece.seconds), structure.recurrence(piece, from_s)
    tension, tension_range = structure.tension(heard, from_s)
    lines_s = bar_lines_s(heard.beats, piece.seconds)
    names = ("density", "velocity", "velocity_spread", "pedal_share", "pedal_changes")
    return {
        "self_similarity": structure.self_similarity(piece, lines_s, from_s),
        "motif_recurrence": figures.recurring,
        "transposed_recurrence": figures.transposed,
        "prompt_recall": figures.from_prompt if from_s else np.nan,
        "tension": tension,
        "tension_range": tension_range,
        "cadences": structure.cadences(heard, from_s),
        "ending": np.nan if from_s else structure.ending(piece, heard),
        **{name: getattr(played, name) for name in names},
    }


def join_measures(prompt: Piece, piece: Piece, join_s: float) -> dict[str, float]:
    """Two bars are as long as in the prompt, so that the seam is the same for every system."""
    seam_s = SEAM_BARS * _bar_s(prompt)
    before_s = (max(join_s - seam_s, 0), join_s)
    spans_s = {"seam": (join_s, join_s + seam_s), "later": (join_s + seam_s, piece.seconds)}
    return {
        "held_notes_kept": join.held_notes_kept(prompt, piece, join_s),
        "pedal_kept": join.pedal_kept(prompt, piece, join_s),
        "join_gap_s": join.join_gap_s(piece, join_s),
        **{
            f"{prefix}_{name}": value
            for prefix, (start_s, end_s) in spans_s.items()
            if end_s - start_s > seam_s / 2
            for name, value in join.step(piece, before_s, (start_s, end_s))._asdict().items()
        },
    }


def _bar_s(prompt: Piece) -> float:
    lines_s = bar_lines_s(structure.heard_analysis(prompt).beats, prompt.seconds)
    whole_s = np.diff(lines_s)[1:-1][-RECENT_BARS:]
    return float(np.clip(np.median(whole_s), *BAR_LIMITS_S)) if len(whole_s) else USUAL_BAR_S
