"""`plan`: the plan of a MIDI file, or of its beginning, as a table."""

from pathlib import Path

from ...music.midi_reader import read_midi
from ...support.store import write_file
from ..epc.files import refuse_to_replace
from .analyzer import load_analyzer
from .plan_text import plan_bytes
from .stored import plan_of, timelines_of
from .whole import Analysis, analyze_piece, prefix_of


def write_plan(
    source: str | Path,
    out: str | Path,
    at_s: float | None = None,
    analyzer: str | Path | None = None,
) -> Analysis:
    """With `at_s`, nothing at or after that time has a part in it."""
    piece = read_midi(source)
    refuse_to_replace(source, out)
    analysis = analyze_piece(
        piece if at_s is None else prefix_of(piece, at_s), None, load_analyzer(analyzer)
    )
    write_file(out, plan_bytes(plan_of(timelines_of(analysis), is_whole=at_s is None)))
    return analysis
