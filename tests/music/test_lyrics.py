import pytest

from notelake.music.lyrics import parse_lyrics, words_of_line
from notelake.support.errors import NotelakeError


def outline(text):
    return [(s.label, [line.text for line in s.lines]) for s in parse_lyrics(text)[0]]


@pytest.mark.parametrize(
    "tags",
    [
        ("[Verse]", "[Pre-Chorus]", "[Chorus]"),
        ("<verse>", "<prechorus>", "<CHORUS>"),
        ("(verse1)", "(pre chorus)", "(chorus 1)"),
        ("Verse 1:", "Pre-chorus:", "Refrain"),
        ("【主歌】", "【导歌】", "（副歌）"),
        ("## Verse I", "**[Pre_Chorus]**", "{Hook}"),
    ],
)
def test_tags_as_people_type_them(tags):
    text = f"{tags[0]}\none\n\n two \n{tags[1]}\nthree\r\n\r\n{tags[2]}\n\nfour"
    assert outline(text) == [
        ("verse", ["one", "two"]),
        ("pre-chorus", ["three"]),
        ("chorus", ["four"]),
    ]


def test_without_tags_empty_lines_part_the_stanzas_unless_all_lines_have_them():
    assert outline("a1\na2\n\nb1\nb2") == [(None, ["a1", "a2"]), (None, ["b1", "b2"])]
    assert outline("a1\n\na2\n\nb1\n\nb2") == [(None, ["a1", "a2", "b1", "b2"])]


def test_repeats_and_sections_without_words():
    chorus = ("chorus", ["la", "la"])
    assert outline("[Intro]\n[Chorus] la (x2)\n[Solo]\n[Chorus x2]") == [
        *(("intro", []), chorus, ("solo", []), chorus, chorus)
    ]


def test_only_words_are_sung_and_the_rest_is_named():
    text = "Title: Mine\n[Verse: soft]\nC  G/B  Am\n[00:01.50][C]Hello (oh yeah)\n(oh yeah)\nBreak\n[Riff]"
    stanzas, notices = parse_lyrics(text)
    assert [line.text for line in stanzas[0].lines] == ["Hello (oh yeah)", "(oh yeah)", "Break"]
    assert stanzas[0].style == "soft"
    assert notices[0].endswith("line 1, 3, 7.")


@pytest.mark.parametrize(
    "top", ["Paper Boat\n\n", "PAPER BOAT\nWords by Ann Lee\n\n", "《纸船》\n编曲：某人\n\n"]
)
@pytest.mark.parametrize("song", ["one\ntwo\n\nthree\nfour", "[Verse]\none\ntwo"])
def test_a_title_is_named_and_not_sung(top, song):
    assert outline(top + song) == outline(song)
    assert "line 1" in parse_lyrics(top + song)[1][0]


def test_an_opening_line_is_no_title():
    assert outline("Come along now\n\none\ntwo\n\nthree\nfour")[0] == (None, ["Come along now"])


def test_an_lrc_line_is_sung_at_each_of_its_times():
    text = "[TI:Mine]\n[00:01.00]one\n[00:05.50][01:02.5]again\n[00:09]two"
    assert outline(text) == [(None, ["one", "again", "two", "again"])]


def test_words():
    assert words_of_line('"Hello,world!" 你好,baby。') == [
        '"Hello,',
        'world!"',
        "你",
        "好,",
        "baby。",
    ]


@pytest.mark.parametrize(
    ("text", "message"), [("[Verse]\n", "no words"), ("la " * 20_000, "limit")]
)
def test_refusals(text, message):
    with pytest.raises(NotelakeError, match=message):
        parse_lyrics(text)


def test_every_muchin_lyric_is_tagged_throughout(corpora):
    paths = sorted(corpora.glob("muchin/**/str_lyric"))[::10]
    assert len(paths) == 100
    for path in paths:
        stanzas, notices = parse_lyrics(path.read_text())
        assert not notices and all(stanza.label for stanza in stanzas[1:]), path
