"""`fit-analyzer`: the beat model and the harmony and form model, from a split's annotations."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from ..catalog.lake import Lake, Snapshot
from ..support.errors import NotelakeError
from ..support.provenance import Provenance
from .analysis.analyzer import FILES, SHIPPED, load_analyzer
from .analysis.fitting.beat_fit import fit_beats
from .analysis.fitting.harmony_fit import PARTS, fit_harmony_and_form
from .fitted_folder import Fit, fit_into


@dataclass(frozen=True)
class FittedAnalyzer:
    location: str
    provenance: Provenance
    scores: dict[str, float]  # on the validation part
    kept: list[str]  # what no piece was annotated with, for which the shipped weights remain


def fit_analyzer(
    lake: Lake | str | Path, out: str | Path, split: str = "main", overwrite: bool = False
) -> FittedAnalyzer:
    def fit(snapshot: Snapshot, _version: int) -> Fit:
        piece_ids, scores, kept, refusals = set(), {}, [], []
        with tempfile.TemporaryDirectory() as folder:
            for fit_part, parts in ((fit_beats, ["beats"]), (fit_harmony_and_form, PARTS)):
                try:
                    fitted = fit_part(snapshot.lake, folder, split)
                except NotelakeError as error:
                    kept, refusals = [*kept, *parts], [*refusals, str(error)]
                else:
                    piece_ids, scores = piece_ids | set(fitted.piece_ids), scores | fitted.scores
                    kept += getattr(fitted, "kept", [])
            homes = {name: folder if Path(folder, name).exists() else SHIPPED for name in FILES}
            files = {name: Path(home, name).read_bytes() for name, home in homes.items()}
        if not piece_ids:
            raise NotelakeError(" ".join(refusals))
        parents = [load_analyzer().provenance] * bool(kept)
        return Fit(files, sorted(piece_ids), {"scores": scores, "kept": kept}, parents)

    location, made = fit_into(lake, split, out, "analyzer", {}, overwrite, fit)
    return FittedAnalyzer(location, made, made.details["scores"], made.details["kept"])
