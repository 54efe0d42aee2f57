"""Other people's splits, in the forms that they keep them."""

import json

import polars as pl
import pytest
from lakes import notelake
from midi_files import performed_again, random_piece, unrelated, write_folder

from notelake.catalog.split_check import check_split
from notelake.catalog.splits import split
from notelake.ingest.run import ingest
from notelake.support.errors import NotelakeError

SONG = random_piece(77, 600)
FILES = unrelated(3) | {
    "works/song.mid": SONG,
    "covers/cover.mid": performed_again(SONG, 0),
    "twin.mid": random_piece(0),
}
TRAIN = ["works/song.mid", "0.mid", "1.mid"]
TEST = ["covers/cover.mid", "twin.mid", "2.mid", "gone.mid"]


def table(header, row="{file},{part}"):
    parts = dict.fromkeys(TRAIN, "train") | dict.fromkeys(TEST, "Test")
    return "\n".join([header, *(row.format(file=file, part=part) for file, part in parts.items())])


LISTINGS = {
    "table": {"split.csv": table("midi_filename;Split", "data/{file};{part}")},
    "own column names": {"split.csv": table("performance,year,Set", "{file},1999,{part}")},
    "own ids": {"split.csv": table("piece_id,path,split", "7,{file},{part}")},
    "a column a part": {
        "split.csv": "Train,Test\n" + "\n".join(map(",".join, zip([*TRAIN, ""], TEST, strict=True)))
    },
    "json": {"split.json": json.dumps({"train_files": TRAIN, "test": TEST, "seed": 3})},
    "json records": {
        "split.json": json.dumps({"train": [{"File": f} for f in TRAIN], "test": TEST})
    },
    "json by file": {
        "split.json": json.dumps(dict.fromkeys(TRAIN, "train") | dict.fromkeys(TEST, "test"))
    },
    "yaml": {"split.yaml": f"train: {TRAIN}\ntest: {TEST}"},
    "lists": {
        "split/my_train.txt": "\r\n".join(["# ours", "works", *TRAIN[1:]]),
        "split/test.csv": "file\n" + "\n".join(TEST),
        "split/train.py": "import torch",
    },
    "a list each": {"split_train.json": json.dumps(TRAIN), "split_test.txt": "\n".join(TEST)},
    "folders": {f"split/train/x{p}": FILES[p] for p in TRAIN}
    | {f"split/test/{p}": FILES[p] for p in TEST[:-1]}
    | {"split/test/1.mid": random_piece(9)},  # only its name is in the lake
}


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checked")
    ingest(folder / "lake", write_folder(folder / "corpus", FILES))
    return folder / "lake"


@pytest.mark.parametrize("form", LISTINGS)
def test_leaks_in_an_existing_split(lake, tmp_path, form):
    write_folder(tmp_path, LISTINGS[form])
    leaks = check_split(lake, *tmp_path.glob("split*"))
    found = [(row["path"].rpartition("/")[2], row["kind"]) for row in leaks.rows.to_pylist()]
    assert found == [("cover.mid", "relative"), ("twin.mid", "same_bytes")]
    assert leaks.rows["other_path"][0].as_py().endswith("song.mid")
    assert (leaks.n_checked, leaks.n_held_out, len(leaks.not_in_lake)) == (6, 3, 1)


def test_from_python(lake):
    frame = pl.DataFrame({"path": TRAIN + TEST, "split": ["train"] * 3 + ["val"] * 4})
    for listing in (frame, {"train": TRAIN, "val": TEST}):
        assert pl.DataFrame(check_split(lake, listing).rows)["part"].to_list() == ["validation"] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0.mid,train\n1.mid,test", "no header row"),
        ("path,split\n0.mid,train\n1.mid,eval", "row 3: is 'eval' train, validation or test"),
        ("score,playing,split\n0.mid,1.mid,test", "which column names the files"),
        ("path,split\n0.mid,train\ntypo.mid,test", "nothing can be compared.*typo.mid"),
    ],
)
def test_a_split_that_cannot_be_checked_does_not_pass(lake, tmp_path, text, message):
    with pytest.raises(NotelakeError, match=message):
        check_split(lake, write_folder(tmp_path, {"split.csv": text}) / "split.csv")


def test_our_own_split_passes_the_check_and_a_leaky_one_exits_1(lake, tmp_path):
    split(lake)
    notelake("export", lake, "--out", tmp_path / "ours.parquet")
    assert pl.read_parquet(tmp_path / "ours.parquet").height == 5
    assert "0 of the" in notelake("split", lake, "--check", tmp_path / "ours.parquet")
    write_folder(tmp_path, LISTINGS["json"])
    assert "cover.mid" in notelake("split", lake, "--check", tmp_path / "split.json", status=1)
