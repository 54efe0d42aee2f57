from notelake.inference.measures import words
from notelake.inference.measures.readings import japanese_phonemes


def test_kanji_and_particles_are_read_and_length_is_ignored():
    assert japanese_phonemes("東京へ行った。") == japanese_phonemes("トキョ エ イタ")
    assert japanese_phonemes("空は") == list("sorawa")


def test_kana_lyrics_are_heard_and_compared_as_japanese(monkeypatch):
    monkeypatch.setattr(
        words, "transcribe", lambda audio, rate, language: {"ja": "青い海"}[language]
    )
    errors = words.phoneme_errors("あおい そら", None, 16_000)
    assert (errors.n_errors, errors.n_phonemes) == (4, 7)
