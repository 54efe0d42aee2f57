"""Jobs and human performances from the part of a lake's split that no model has learned from."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ...features.analysis.bars import EARLY_S
from ...features.analysis.stored import Row, row_of
from ...features.analysis.whole import analyze_piece
from ...music.midi_writer import midi_bytes
from ...music.piece import Piece
from ...support.errors import NotelakeError
from ...support.store import write_file
from .catalogue import COMPOSE, CONTINUE, SONG
from .cuts import excerpt, find_cuts
from .folder import CUTS, HUMAN
from .jobs import Job

if TYPE_CHECKING:
    from ...catalog.lake import Snapshot

PIANO_WHERE, SONG_WHERE = "is_solo_piano", "lyrics IS NOT NULL"
PERFORMED_WHERE = f"{PIANO_WHERE} AND is_performed IS NOT false"  # null before `analyze`
PIECES_AT_ONCE = 32
MOST_TRIED = 500  # pieces beyond those asked for, in search of a rare kind of cut
MANY_OF_A_FAMILY = 2  # prompts, on average
TAIL_S = 2.0  # kept after the true continuation


Facts = dict[str, Any]  # piece_id, family_id, sha256, title and path


@dataclass(frozen=True)
class Performed:
    facts: Facts
    piece: Piece
    analysis: Row


class HeldOut:
    """`where` chooses the pieces. By default they are solo piano performances, or have lyrics.

    With fewer than `n_wanted` performances, as in POP909, sequenced solo piano will do.
    """

    def __init__(
        self,
        snapshot: "Snapshot",
        split: str,
        part: str,
        where: str | None,
        folder: Path,
        n_wanted: int = 1,
    ) -> None:
        self.snapshot, self.split, self.part, self.where = snapshot, split, part, where
        self.folder = folder  # for the excerpts
        self.n_wanted = n_wanted
        self.notices: list[str] = []
        self._chosen: dict[str, pa.Table] = {}
        self._stored: dict[str, tuple[Piece, Row | None]] = {}
        self._orders: dict[tuple[str, str], list[Facts]] = {}

    def __str__(self) -> str:
        return f"the {self.part} part of the split {self.split}"

    def check(self) -> None:
        names = self.snapshot.query("SELECT DISTINCT name FROM splits ORDER BY 1")[0].to_pylist()
        if self.split not in names:
            advice = (
                f"Choose with --split: {', '.join(names)}." if names else "Run `notelake split`."
            )
            raise NotelakeError(f"The lake has no split named {self.split}. {advice}")

    def continuations(self, n_each: int, seconds: float) -> list[Job]:
        """Each kind of cut goes through the families in an order of its own."""
        jobs: list[tuple[Job, Facts]] = []
        for kind in CUTS:
            pieces = self._performances(kind, n_each + MOST_TRIED)
            cut = ((job, p.facts) for p in pieces if (job := self._cut(p, kind, seconds)))
            found = list(islice(cut, n_each))
            if len(found) < n_each:
                some = f"Only {len(found)} of {n_each} prompts" if found else "No prompt"
                self.notices.append(f"{some} could be cut as {kind}.")
            jobs += found
        if not jobs:
            raise NotelakeError(
                f"In {self} no solo piano piece goes on for {seconds:g} s after a prompt. "
                "Choose other pieces with --where or --part, or give fewer --seconds."
            )
        families = {facts["family_id"] for _, facts in jobs}
        if len(jobs) >= MANY_OF_A_FAMILY * len(families):
            self.notices.append(
                f"The {len(jobs)} prompts come from few works ({len(families)}), "
                "so the intervals are narrower than they would be for other music."
            )
        return self._with_sources(jobs)

    def songs(self, n: int) -> list[Job]:
        from ..song.band.styles import style_names

        jobs, query = [], "SELECT bytes FROM originals WHERE sha256 = $sha256"
        scores = self._pieces(self.where or SONG_WHERE, SONG)[:n]
        for facts, style in zip(scores, cycle(style_names())):
            data = self.snapshot.query(query, sha256=facts["sha256"])[0][0].as_py()
            score = self._kept(data, Path(facts["path"]).suffix)
            options = {"prompt": score, "style": style}
            jobs.append((Job(SONG, options, item=f"song-{facts['piece_id'][:8]}"), facts))
        if not jobs:
            raise NotelakeError(f"No score in {self} has lyrics. Choose some with --where.")
        return self._with_sources(jobs)

    def humans(self, compositions: Sequence[Job]) -> list[Job]:
        """For each, the last so many bars of another performance: if possible, from a phrase's start."""
        jobs, used, n_heard = [], set[tuple[str, int]](), Counter[Any]()
        for job in compositions:
            n_bars = job.options["bars"]
            fitting = (
                each
                for each in self._performances(COMPOSE, len(compositions) + MOST_TRIED)
                if len(each.analysis["bar_start_s"]) >= n_bars
                and (each.facts["piece_id"], n_bars) not in used
            )
            some = list(islice(fitting, PIECES_AT_ONCE // 2))
            if some:
                chosen = min(
                    some,
                    key=lambda each: (
                        n_heard[each.facts["family_id"]],
                        not each.analysis["bar_starts_phrase"][-n_bars],
                    ),
                )
                n_heard[chosen.facts["family_id"]] += 1
                used.add((chosen.facts["piece_id"], n_bars))
                jobs.append((self._closing_bars(chosen, job), chosen.facts))
        if len(jobs) < len(compositions):
            self.notices.append(
                f"Only {len(jobs)} of {len(compositions)} compositions have a performance as long "
                f"in {self}."
            )
        return self._with_sources(jobs)

    def _cut(self, performed: Performed, kind: str, seconds: float) -> Job | None:
        piece_id = performed.facts["piece_id"]
        cuts = find_cuts(performed.piece, performed.analysis, kind, seconds)
        if not cuts:
            return None
        random = np.random.default_rng([int(piece_id[:8], 16), CUTS.index(kind)])
        start_s, at_s = cuts[random.integers(len(cuts))]
        prompt = self._kept(midi_bytes(excerpt(performed.piece, start_s, at_s + seconds + TAIL_S)))
        options = {"prompt": prompt, "at": round(at_s - start_s, 3), "seconds": seconds}
        return Job(CONTINUE, options, item=f"{kind}-{piece_id[:8]}", cut=kind)

    def _closing_bars(self, performed: Performed, job: Job) -> Job:
        piece, n_bars = performed.piece, job.options["bars"]
        lines_s = np.append(performed.analysis["bar_start_s"][-n_bars:], piece.seconds)
        start_s = max(lines_s[0] - EARLY_S, 0)
        output = self._kept(midi_bytes(excerpt(piece, start_s, piece.seconds + 60)))
        asked = {"bars": n_bars, "seed": job.options.get("seed", 0)}
        lines_s = (lines_s - start_s).tolist()
        return Job(COMPOSE, asked, HUMAN, job.item, output=output, bar_lines_s=lines_s)

    def _with_sources(self, jobs: list[tuple[Job, Facts]]) -> list[Job]:
        from ...catalog.artifacts import provenance_of_pieces

        sources = provenance_of_pieces(self.snapshot.lake, (facts["sha256"] for _, facts in jobs))
        return [
            replace(job, title=facts["title"], source=sources[facts["sha256"]])
            for job, facts in jobs
        ]

    def _kept(self, data: bytes, suffix: str = ".mid") -> Path:
        path = self.folder / f"{hashlib.sha256(data).hexdigest()[:16]}{suffix}"
        write_file(path, data)
        return path

    def _pieces(self, where: str, salt: str) -> list[Facts]:
        from ...catalog.queries import sql_files
        from ...catalog.splits import pieces_where

        if where not in self._chosen:
            self._chosen[where] = pieces_where(self.snapshot, where)
        if (where, salt) not in self._orders:
            values = {"split": self.split, "part": self.part, "salt": salt}
            query = sql_files("queries")["held_out_pieces"]
            rows = self.snapshot.query(query, chosen=self._chosen[where], **values)
            self._orders[where, salt] = rows.to_pylist()
        return self._orders[where, salt]

    @cached_property
    def _piano_where(self) -> str:
        if self.where:
            return self.where
        performed = self._analysed(PERFORMED_WHERE, CUTS[0], self.n_wanted + MOST_TRIED)
        n_performed = len(list(islice(performed, self.n_wanted)))
        if n_performed == self.n_wanted or len(self._pieces(PIANO_WHERE, CUTS[0])) == n_performed:
            return PERFORMED_WHERE
        self.notices.append(
            f"Too few pieces in {self} were played freely ({n_performed}), so sequenced solo piano "
            "stands for the humans too. Its timing and touch are not a pianist's."
        )
        return PIANO_WHERE

    def _performances(self, salt: str, most: int) -> Iterator[Performed]:
        return self._analysed(self._piano_where, salt, most)

    def _analysed(self, where: str, salt: str, most: int) -> Iterator[Performed]:
        """Pieces are read and analysed as they are needed."""
        order = self._pieces(where, salt)[:most]
        for place, facts in enumerate(order):
            if (piece_id := facts["piece_id"]) not in self._stored:
                self._read([each["piece_id"] for each in order[place : place + PIECES_AT_ONCE]])
            piece, analysis = self._stored[piece_id]
            analysis = analysis or row_of(analyze_piece(piece))
            self._stored[piece_id] = piece, analysis
            if where != PERFORMED_WHERE or analysis["is_performed"]:
                yield Performed(facts, piece, analysis)

    def _read(self, piece_ids: list[str]) -> None:
        from ...catalog.contents import PIECE_COLUMNS, pieces_from
        from ...features.analyze_notes import rows_from

        ids = pa.table({"piece_id": [each for each in piece_ids if each not in self._stored]})
        ask, among = self.snapshot.query, "SEMI JOIN ids USING (piece_id)"
        stored = ask(f"SELECT piece_id, {', '.join(PIECE_COLUMNS)} FROM contents {among}", ids=ids)
        known = ask(f"SELECT * EXCLUDE recorded_at FROM latest_music {among}", ids=ids)
        analyses = {row["piece_id"]: row for row in rows_from(known)} if len(known) else {}
        for piece_id, piece in zip(
            stored["piece_id"].to_pylist(), pieces_from(stored), strict=True
        ):
            self._stored[piece_id] = piece, analyses.get(piece_id)
