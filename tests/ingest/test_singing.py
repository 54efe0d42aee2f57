import pytest
from toy_singers import pjs, take

from notelake.catalog.lake import open_lake
from notelake.ingest.describe import Declarations, describe
from notelake.ingest.listing import Listing
from notelake.ingest.scan import Scan, scan
from notelake.ingest.sources import Member
from notelake.music.label_files import parse_phonemes
from notelake.support.errors import NotelakeError

OPENCPOP = (
    "{}|啊妈|SP a m a a|rest C#4/Db4 E4 E4 Cb4|0.1 0.2 0.4 0.4 0.3|0.1 0.2 0.1 0.3 0.3|0 0 0 0 1\n"
)
TABLE = "name,ph_seq,ph_dur,note_seq,note_dur\nx,SP k a,0.1 0.1 0.5,rest A3-20,0.2 0.5\n"


@pytest.fixture
def described(tmp_path):
    """A source's listing and facts, without a lake. Its audio is never decoded."""

    def described(files):
        members = []
        for number, (path, text) in enumerate(files.items()):
            (file := tmp_path / str(number)).write_bytes(text.encode())
            members.append(Member(path, len(text), lambda file=file: file.open("rb")))
        found = Scan(Listing("source"))
        list(scan(iter(members), found, lambda data: data.hex().ljust(64, "0")))
        return found.listing, describe(found.listing, Declarations())

    return described


def spans(labels):
    return [(it.start_s, it.end_s, it.text or it.value) for it in labels]


@pytest.mark.parametrize(
    "text",
    [
        "0 5000000 pau\n5000000 12500000 e\n",
        "0.0\t0.5\tpau\r\n\r\n0.5\t1.25\te\r\n",
        "start;end;phoneme\n0;0,5;pau\n0,5;1,25;e\n",
        "0 5000000 p@xx^xx-pau+e=xx/A:xx-1+2\n5000000 12500000 v@xx^pau-e+xx=xx/A:1-2+3\n",
    ],
)
def test_phoneme_files(text):
    assert spans(parse_phonemes(text)) == [(0, 0.5, "pau"), (0.5, 1.25, "e")]


@pytest.mark.parametrize(
    ("text", "message"), [("0 500 pau\n500 9000 a", "neither seconds"), ("0 1 a\n2 1 i", "Line 2")]
)
def test_bad_phoneme_files(text, message):
    with pytest.raises(NotelakeError, match=message):
        parse_phonemes(text)


def test_a_lab_file_holds_phonemes_or_chords(described):
    files = {"a.wav": "a", "a.lab": "0 1 pau\n1 2 N", "b.wav": "b", "b.lab": "0 1 N\n1 2 A:min"}
    listing, _ = described(files)
    assert listing.roles == {"a.lab": ("phonemes", "a.wav"), "b.lab": ("chords", "b.wav")}


def test_pjs_takes_the_corrected_labels_and_leaves_speech_unlabelled(described):
    files = {"pjs001/pjs001_song.wav": "a", "pjs001/pjs001_speech.wav": "b"}
    listing, facts = described(files | {"lab/pjs001.lab": "0 1 a", "pjs001/pjs001.lab": "0 2 a"})
    assert listing.roles == {"lab/pjs001.lab": ("phonemes", "pjs001/pjs001_song.wav")}
    assert {(it.usual["license"], it.usual["work_id"]) for it in facts.values()} == {
        ("CC-BY-SA-4.0", "pjs:001")
    }


def test_opencpop(described):
    names = ("2001000001", "2044001628")
    files = {f"segments/wavs/{name}.wav": name for name in names} | {"wavs/2044.wav": "whole"}
    files["segments/transcriptions.txt"] = "".join(map(OPENCPOP.format, names))
    listing, facts = described(files | {"segments/test.txt": OPENCPOP.format(names[1])})
    first = "segments/wavs/2001000001.wav"
    phonemes, notes = (spans(listing.inner_labels[first, it]) for it in ("phonemes", "vocal_notes"))
    assert phonemes == [(0, 0.1, "SP"), (0.1, 0.3, "a"), (0.3, 0.4, "m"), (0.4, 1.0, "a")]
    assert notes == [(0.1, 0.3, 61), (0.4, 0.7, 64), (0.7, 1.0, 59)]
    assert [
        (it.layout, it.usual["work_id"], it.usual["official_split"]) for it in facts.values()
    ] == [
        ("opencpop", "opencpop:2001", None),
        *[("opencpop", "opencpop:2044", "test")] * 2,
    ]


def test_another_corpus_in_opencpops_form_does_not_get_its_license(described):
    _, facts = described({"Ann/wavs/x.wav": "x", "Ann/transcriptions.txt": OPENCPOP.format("x")})
    assert facts["Ann/wavs/x.wav"].usual == {"performer": "Ann", "title": "x", "work_id": "x"}


@pytest.mark.parametrize("table", [TABLE, "\ufeff" + TABLE.replace(",", ";").replace(".", ",")])
def test_diffsingers_table(described, table):
    listing, _ = described({"raw/wavs/x.wav": "x", "raw/transcriptions.csv": table})
    assert spans(listing.inner_labels["raw/wavs/x.wav", "vocal_notes"]) == [(0.2, 0.7, 56.8)]
    assert not listing.notices


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,SP a,0.1", "ph_seq has 2 entries, and ph_dur 1"),
        ("x,SP a,0.1 nan", '"nan" is not a length'),
        ("x,a,0.1,H4,0.1", '"H4" is not a note'),
        ("y,a,0.1", "no recording called y"),
        ("x,i,0.1", "An earlier row"),
    ],
)
def test_a_bad_row_is_named_and_the_others_are_used(described, row, message):
    listing, _ = described({"wavs/x.wav": "x", "transcriptions.csv": TABLE + row})
    assert "Row 3" in listing.notices[0] and message in listing.notices[0]
    assert len(listing.inner_labels["wavs/x.wav", "phonemes"]) == 3


def test_an_edited_table_replaces_the_labels(lake, add):
    files = pjs(1) | {"wavs/x.wav": take(7, 60)[0]}
    add(files | {"transcriptions.csv": TABLE})
    added = add(files | {"transcriptions.csv": TABLE.replace("k a", "ky a")})
    found = open_lake(lake).sql("SELECT phoneme FROM phonemes WHERE phoneme LIKE 'k%'")
    assert (added.layouts, found[0].to_pylist()) == (["diffsinger", "pjs"], ["ky"])
