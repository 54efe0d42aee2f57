"""Checking other people's files, and handing ours over."""

import hashlib
import json
from html.parser import HTMLParser

import pyarrow.parquet as pq
import pytest
from lakes import by_path, one, rows
from midi_files import performed_again, piano, random_piece, unrelated, write_folder

from notelake.catalog.export import export
from notelake.catalog.lake import open_lake
from notelake.catalog.report import report
from notelake.catalog.splits import split
from notelake.catalog.takedown import block
from notelake.examples.corpus import altered, excerpt
from notelake.ingest.match import match
from notelake.ingest.run import ingest
from notelake.support.errors import NotelakeError

SONG = random_piece(77, 600)
FILES = unrelated(3) | {
    "song.mid": SONG,
    "cover.mid": performed_again(SONG, 0),
    "twin.mid": random_piece(0),
}
HOSTILE = '=1+1 <script>alert(1)</script> [a](b) | "x"'


def test_match_finds_kin_and_changes_nothing(add, lake, tmp_path):
    tiny = piano([(0, 9, 60, 64), (50, 9, 65, 64)])
    add(
        unrelated(3)
        | {"song.mid": SONG, "tiny.mid": tiny, "quote.mid": excerpt(random_piece(5, 900), 50, 30)}
    )
    n_commits = one(lake, "SELECT count(*) FROM history")
    outside = {
        "same_bytes": SONG,
        "same_notes": altered(tiny, 3),
        "copy": altered(SONG, 2, 1.2),
        "excerpt": altered(excerpt(SONG, 40, 30), -1, 1.1),
        "holds_excerpt": random_piece(5, 900),
        "relative": performed_again(SONG, 0),
        "None": random_piece(6),
        "unreadable: not a MIDI file": b"?",
    }
    found = match(
        lake, write_folder(tmp_path / "outside", {f"{k}.mid": v for k, v in outside.items()})
    )
    assert sorted((row["path"], str(row["kind"])) for row in found.to_pylist()) == sorted(
        (f"{k}.mid", k) for k in outside
    )
    assert found["lake_file"].to_pylist().count("corpus/song.mid") == 4
    assert one(lake, "SELECT count(*) FROM history") == n_commits


def test_an_hour_long_transcription_meets_the_scores_of_its_works(real_build, corpora):
    found = match(real_build / "lake", next(corpora.glob("metadata/giantmidi/*/Chopin*")))
    works = {path.split("/")[2] for path in found["lake_file"].to_pylist()}
    assert works == {"Etudes_op_10", "Etudes_op_25"}
    assert len({path.rpartition("/")[0] for path in found["lake_file"].to_pylist()}) >= 12


def test_exports(add, lake, tmp_path):
    add(
        FILES
        | {"metadata.jsonl": json.dumps({"path": "1.mid", "title": HOSTILE, "credit": HOSTILE})},
        license="CC-BY-SA-4.0",
    )
    split(lake)
    in_split = rows(lake, "SELECT piece_id, part FROM splits WHERE part != 'excluded' ORDER BY 1")
    export(lake, tmp_path / "t.parquet", "parquet")
    assert (
        sorted(
            (r["piece_id"], r["part"]) for r in pq.read_table(tmp_path / "t.parquet").to_pylist()
        )
        == in_split
    )

    export(lake, out := tmp_path / "out", "midi")
    assert (
        sorted(
            (hashlib.sha256(p.read_bytes()).hexdigest()[:24], p.parent.name)
            for p in out.rglob("*.mid")
        )
        == in_split
    )
    table, card = (out / "metadata.csv").read_bytes(), (out / "README.md").read_text()
    assert b"'=1+1" in table
    assert "attribution, share-alike" in card and r"\<script\>" in card and "**research**" in card
    croissant = json.loads((out / "croissant.json").read_text())
    assert croissant["distribution"][0]["sha256"] == hashlib.sha256(table).hexdigest()
    assert [field["name"] for field in croissant["recordSet"][0]["field"]] == table.decode().split(
        "\n"
    )[0].split(",")

    ingest(tmp_path / "theirs", out)  # its terms and parts travel with it
    assert (
        rows(
            tmp_path / "theirs",
            "SELECT piece_id, official_split FROM files WHERE license = 'CC-BY-SA-4.0' ORDER BY 1",
        )
        == in_split
    )
    block(lake, "1.mid", "asked to")
    with pytest.raises(NotelakeError, match="tier_violations"):
        export(lake, tmp_path / "again", "midi")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.addresses = [], "", []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_self_contained_and_keeps_text_as_text(add, lake, tmp_path):
    titles = "\n".join(
        json.dumps({"path": name, "title": HOSTILE}) for name in ("song.mid", "cover.mid")
    )
    add(FILES | {"<b>.mid": "?", "metadata.jsonl": titles}, "<i>")
    split(lake)
    block(lake, "cover.mid", "asked to")
    report(lake, tmp_path / "report.html")
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags and page.addresses == ["#audits"]
    assert page.tags.count("svg") == 1  # the blocked piece is not drawn
    assert all(
        text in page.text
        for text in (HOSTILE, "<i>/<b>.mid", "not a MIDI file", "undeclared_licenses")
    )
    assert by_path(lake, "license_tier", "pieces")["cover.mid"] == "blocked"


def test_the_report_of_an_empty_lake(lake, tmp_path):
    report(open_lake(lake, create=True), tmp_path / "report.html")
    assert "No two pieces are related" in Page(tmp_path / "report.html").text
