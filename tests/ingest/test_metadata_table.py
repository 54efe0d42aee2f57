import io
import json
import unicodedata

import openpyxl
import pytest
from lakes import rows
from midi_files import random_piece

from notelake.ingest.describe import declarations, describe
from notelake.ingest.listing import Listing
from notelake.support.errors import NotelakeError
from notelake.support.path_matching import PathFinder

FILES = {"a/Étude.mid": random_piece(1), "b/one.mid": random_piece(2), "c/one.mid": random_piece(3)}
GRID = [
    ["path", "title", "license", "rights", "split", "mood"],
    ["a/Étude.mid", "Première étude, très célèbre", "CC0-1.0", "cleared", "validation", "calm"],
    ["b/one.mid", "Für Elise", "CC-BY-NC-4.0", "", "", ""],
]
QUERY = "SELECT title, license_tier, official_split, metadata FROM files ORDER BY path"
EXPECTED = [
    ("Première étude, très célèbre", "open", "validation", '{"mood": "calm"}'),
    ("Für Elise", "research", None, None),
    (None, "unknown", None, None),
]


def text(separator=",", newline="\n"):
    return newline.join(
        separator.join(f'"{c}"' if separator in c else c for c in row) for row in GRID
    )


def workbook():
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in [["My files"], [], *GRID]:
        sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


RECORDS = [dict(zip(GRID[0], row, strict=True)) for row in GRID[1:]]
FORMS = {
    "clean.csv": text(),
    "semicolons.csv": text(";", "\r\n").encode("cp1252"),
    "bom.csv": text().encode("utf-8-sig"),
    "unicode.txt": text("\t", "\r\n").encode("utf-16"),
    "titled.csv": "My files, 2026\n\n" + text(newline="\n,,,,,\n") + "\n\n",
    "headings.csv": text().replace("path,title,license", " File Name ,TITLE,Licence"),
    "spelling.csv": text()
    .replace("CC-BY-NC-4.0", "cc by-nc 4")
    .replace("cleared", "Yes")
    .replace("validation", "VAL"),
    "paths.csv": text()
    .replace("a/Étude.mid", "e\u0301tude")
    .replace("b/one.mid", "C:\\Music\\B\\ONE.MID"),
    "book.xlsx": workbook(),
    "lines.jsonl": "\n".join(map(json.dumps, RECORDS)),
    "list.json": json.dumps(RECORDS),
    "columns.json": json.dumps({c[0]: dict(enumerate(c[1:])) for c in zip(*GRID, strict=True)}),
    "old mac.jsonl": "\r".join(map(json.dumps, RECORDS)),
    "titled like a column.csv": "MIDI,,,,,\n" + text(),
    "decomposed.csv": unicodedata.normalize("NFD", text()),
    "text.xls": text("\t"),
    "book.csv": workbook(),
}


def stated(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    found = describe(Listing("mine", piece_paths=list(FILES)), declarations(None, None, None, path))
    return {path: description.stated for path, description in found.items()}


def test_a_table_gives_its_facts_to_the_files_that_it_names(add, lake, tmp_path):
    (table := tmp_path / "t.csv").write_text(text())
    add(FILES, metadata=table)
    assert rows(lake, QUERY) == EXPECTED
    with pytest.raises(NotelakeError, match=r"No row of .* names a file of other"):
        add({"elsewhere.mid": random_piece(4)}, "other", metadata=table)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_facts(tmp_path, name):
    assert stated(tmp_path / name, FORMS[name]) == stated(tmp_path / "clean.csv", text())


def test_a_table_in_the_folder_is_found_and_beats_the_option(add, lake):
    summary = add(
        FILES | {"metadata.csv": text() + "\ngone.mid,,,,,"}, license="MIT", rights="cleared"
    )
    assert [row[1] for row in rows(lake, QUERY)] == ["open", "research", "open"]
    assert "gone.mid in row 4" in summary.notices[0]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("path,title\none.mid,x", r"row 2: one.mid could be b/one.mid or c/one.mid"),
        ("path,license\nb/one.mid,whatever you like", "row 2: 'whatever you like' is not an SPDX"),
        ("path,split\nb/one.mid,test\nb/one.mid,train", "row 3.*earlier row says 'test'"),
        ("path,title,license\nb/one.mid,Hey, Jude,MIT", "row 2: 4 cells under 3 headings"),
        ('path,title\nb/one.mid,"Hey\nc/one.mid,Jude\n', "quote in row 2 is never closed"),
        ("path,license,License\nb/one.mid,MIT,MIT", "two columns named license"),
        ("title,license\nx,MIT", "no header row with a column named path"),
        ("", "is empty"),
        ("PK\3\4", "damaged.*Save it again"),
    ],
)
def test_an_unclear_table_is_refused_with_the_cause(tmp_path, table, message):
    with pytest.raises(NotelakeError, match=message):
        stated(tmp_path / "t.csv", table)


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("7", "x/007.mid"),
        ("It’s – mine", "It's - mine.mid"),
        ('"C:\\Music\\y\\a.mid"', "y/a.mid"),
        ("b.mid", "y/b.mid"),
    ],
)
def test_paths_as_programs_change_them(typed, found):
    paths = ["x/007.mid", "It's - mine.mid", "x/a.mid", "y/a.mid", "y/b.mid", "y/b.mid.bak"]
    assert PathFinder(paths).find(typed) == [found]
