"""From two toy singers' recordings, through shards and training, to a song."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from midi_files import write_folder
from sung import scale, tune
from toy_singers import CONSONANT_S, diffsinger, envelope_db, pjs, take

from notelake.catalog.splits import split
from notelake.features.shard_writer import write_shards
from notelake.features.voice import phonemes
from notelake.features.voice.alignment import runs_of, utterance_of
from notelake.features.voice.distortion import distortion_db, to_mel_scale
from notelake.features.voice.singers import profile_of, traits_of
from notelake.features.voice.stored import open_voice_shards, read_take
from notelake.features.voice.takes import Take
from notelake.features.voice.utterance import STRIDE, Utterance, frame_inputs, phoneme_inputs
from notelake.features.voice.vocoder import FRAME_RATE, N_BANDS, analyse
from notelake.inference.measures.intonation import intonation
from notelake.inference.song.pipeline import make_song
from notelake.inference.song.singer.bank_script import mandarin_syllables
from notelake.inference.song.singer.dictionary import alphabet_of
from notelake.inference.song.singer.ipa import CONSONANTS, VOWELS
from notelake.inference.song.singer.register import Register, choose_register
from notelake.inference.song.singer.sing import sing, sing_with_pitch
from notelake.ingest.run import ingest
from notelake.music import kana
from notelake.music.audio import SAMPLE_RATE
from notelake.music.label_files import Label
from notelake.music.midi_writer import midi_bytes
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError
from notelake.training.checkpoints import read_checkpoint
from notelake.training.run import task_of, train
from notelake.training.task import Setup

TINY = {"width": 32, "encoder_layers": 1, "decoder_layers": 2, "dropout": 0}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voices")
    files = pjs(4, written_octave=1) | diffsinger(3)
    files |= {"unlabelled.wav": take(50, 57)[0], "overrun.wav": take(51, 57)[0]}
    files |= {"overrun.lab": "0 1 pau\n1 9 a", "german.wav": take(52, 57)[0]}
    files["german.lab"] = "0 1 pau\n1 1.5 OY9x"
    parts = {f"{name}.wav": "train" for name in ("unlabelled", "overrun", "german")}
    parts |= {name: "validation" if "004" in name else "train" for name in files if ".wav" in name}
    files["metadata.csv"] = "path,split\n" + "\n".join(map(",".join, parts.items()))
    ingest(folder / "lake", write_folder(folder / "in", files), license="CC-BY-NC-4.0")
    split(folder / "lake")
    write_shards(folder / "lake", out=folder / "shards", kind="voice")
    options = {"batch_size": 4, "context": 128, "learning_rate": 0.01, "settings": TINY}
    train(folder / "shards", "voice-small", folder / "run", steps=150, **options)
    return folder


def test_shards_hold_the_notes_as_they_were_sung(folder):
    shards = open_voice_shards(folder / "shards")
    sung = [read_take(shards, row) for row in range(shards.index.num_rows)]
    truths = [take(n, 50)[2] for n in range(1, 5)] + [take(n, 65)[2] for n in range(100, 103)]
    assert sorted(it.sung.note_pitch.tolist() for it in sung) == sorted(
        [note[2] for note in notes] for notes in truths
    )
    for each in sung:
        assert each.sung.note_starts.tolist() == each.sung.edges[each.sung.held].tolist()
        assert np.nanmedian(np.abs(each.residual)) < 0.2 and np.isfinite(each.periodicity).all()
    assert shards.manifest["n_with_heard_notes"] == 1
    assert shards.manifest["refused"] == {
        "no phonemes are labelled": 1,
        "their phonemes go on after the sound has ended": 1,
        "their phonemes are not those of PJS, Opencpop or ARPAbet": 1,
    }
    singers = shards.manifest["singers"]
    assert {name: (it["languages"], it["breathes"]) for name, it in singers.items()} == {
        "Mei": (["zh"], True),
        "PJS": (["ja"], False),
    }


def test_training_learns_the_sound_and_the_consonants_lengths(folder):
    details = read_checkpoint(folder / "run").provenance.details
    assert details["validation"] < 1.3 * details["baselines"]["each phoneme's mean"] < 6
    assert details["validation_parts"]["duration_ms"] < 15


@pytest.mark.parametrize(
    ("words", "singer", "octave"), [("さ み ま し", "PJS", -1), ("撒 米 妈 四", "Mei", 0)]
)
def test_the_singer_who_knows_the_language_sings_in_range_and_in_tune(
    folder, words, singer, octave
):
    song = scale(words.replace("し", "すぃ"), tonic=63)
    register = choose_register(song, str(folder / "run"))
    assert register == Register(f"{folder / 'run'}:{singer}", octave)
    vocal, pitch_hz = sing_with_pitch(song, register, 1)
    assert intonation(song, vocal, SAMPLE_RATE, octave) == 1
    assert np.array_equal(vocal, sing(song, register, 1))

    heard = analyse(vocal, SAMPLE_RATE, np.maximum(pitch_hz, 100)).envelope_db
    sounds = [(vowel, throat) for vowel in "ai" for throat in (1.0, 1.2)]
    for at_s, vowel in ((0.7, "a"), (1.2, "i")):
        frame = heard[round(at_s * FRAME_RATE)]
        nearest = min(sounds, key=lambda it: distortion_db(frame, envelope_db(*it)))
        assert nearest == (vowel, 1.2 if singer == "Mei" else 1.0)
    unvoiced_s = (
        pitch_hz[round(1.7 * FRAME_RATE) : round(2.2 * FRAME_RATE)] == 0
    ).sum() / FRAME_RATE
    assert unvoiced_s == pytest.approx(CONSONANT_S["s"], abs=0.04)


@pytest.mark.parametrize(
    ("notes", "words"),
    [
        ([(0, 0.01, 60), (0.01, 0.02, 127), (0.02, 0.03, 0)], "さ さ さ"),
        ([(0, 12, 55), (12, 13, 57)], ""),
        ([], ""),
    ],
)
def test_odd_melodies_are_sung(folder, notes, words):
    vocal = sing(tune(notes, words), Register(f"{folder / 'run'}:pjs", 0))
    assert np.isfinite(vocal).all() and vocal.any() == bool(notes)


@pytest.mark.parametrize(
    ("words", "voice", "message"),
    [
        ("さ light", "run", '"light" in line 1 of the lyrics is English.*only Japanese'),
        ("さ / 妈", "run:PJS", "line 2 of the lyrics is Mandarin"),
        ("さ こ", "run", '"こ" in line 1.*never heard the phoneme "k"'),
        ("さ", "run:Bo", 'no singer "Bo". It has Mei, PJS'),
        ("さ", "femal", "There is no voice"),
        ("さ", "shards", "has no model.safetensors"),
    ],
)
def test_refusals(folder, words, voice, message):
    with pytest.raises(NotelakeError, match=message):
        sing(scale(words), choose_register(scale(words), str(folder / voice)))


def test_a_song_takes_the_voices_terms_and_follows_its_weights(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(folder / "run", "voice")
    (tmp_path / "tune.mid").write_bytes(midi_bytes(piece_of(scale("さ み ま", 240.0))))
    options = {"chords": "| C | C |", "intro_bars": 0, "keep_bars": True}
    made = make_song("tune.mid", voice="voice", out="song", **options)
    credits = (tmp_path / "song" / "CREDITS.txt").read_text()
    assert made.provenance.license_tier == "research" and "CC-BY-NC-4.0" in made.provenance.licenses
    assert "Not commercially: the voice of PJS" in credits and "harmonis" not in credits

    tuned = train(folder / "shards", "voice-small", "voice", 1, init=folder / "run", overwrite=True)
    monkeypatch.chdir(folder)
    assert "vocal.wav" in make_song(out=tmp_path / "song").made
    assert tuned.provenance.artifact_id in (tmp_path / "song" / "provenance.json").read_text()


def test_a_known_singer_keeps_their_embedding_in_further_training(folder, tmp_path):
    manifest_path = shutil.copytree(folder / "shards", tmp_path / "shards") / "manifest.json"
    manifest = json.loads(manifest_path.read_text())
    del manifest["singers"]["Mei"]
    manifest_path.write_text(json.dumps(manifest))
    init = read_checkpoint(folder / "run")
    task = task_of(Setup(str(tmp_path / "shards"), "voice-small", init=init))
    assert set(task.batch(0)["singer"].tolist()) == {init.model["singers"]["PJS"]["number"]} == {1}


def test_phrases_in_a_batch_do_not_hear_each_other(folder):
    task = task_of(
        Setup(str(folder / "shards"), "voice-small", init=read_checkpoint(folder / "run"))
    )
    both, last = (
        task.model({name: torch.from_numpy(it) for name, it in task.train.whole(rows).items()})
        for rows in (task.train.rows[:2], task.train.rows[1:2])
    )
    for together, alone in zip(both, last, strict=True):
        assert torch.allclose(together[-len(alone) :], alone, atol=1e-3)


@pytest.mark.parametrize("change", [{"settings": {"width": 0}}, {"context": 2}, {"model": "voice"}])
def test_bad_settings_are_refused(folder, change):
    with pytest.raises(NotelakeError):
        task_of(replace(Setup(str(folder / "shards"), "voice-small"), **change))


def test_every_sound_has_phonemes_that_a_voice_can_learn():
    spell = alphabet_of(phonemes.SYMBOLS, "ja").spell
    morae = [a + b for a in kana.ROMAN for b in ("", *kana.SMALL_VOWELS, *kana.SMALL_GLIDES)]
    assert all(map(spell, [*morae, *VOWELS, *CONSONANTS]))
    assert all(spell(f"{syllable.rstrip('12345')}1") for syllable in mandarin_syllables())
    spelled = [it.name[3:] for sound in ("yuan2", "liu2", "lüe4", "stɹˈit") for it in spell(sound)]
    assert " ".join(spelled) == "y van l iu l ve s t r iy t"
    lacking = alphabet_of(set(phonemes.SYMBOLS) - {"ja/v", "ja/dy"}, "ja").spell
    assert [it.name[3:] for it in lacking("ゔぁでゅ")] == ["b", "a", "d", "y", "u"]


def test_labels_as_corpora_spell_them():
    labels = [("N", "ja"), ("U", "ja"), ("pau0", "ja"), ("ir", "zh"), ("AH0", "en"), ("zh/E", "ja")]
    found = [phonemes.symbol(*label) for label in labels]
    assert found == ["ja/N", "ja/u", "SP", "zh/i", "en/ah", "zh/e"]


def test_a_singers_vibrato_is_measured():
    sung = Utterance(("SP", "ja/a", "SP"), np.array([0, 10, 290, 300]), [1], [10], np.array([60.0]))
    wave = 0.6 * np.sin(2 * np.pi * 6.2 * np.arange(300) / FRAME_RATE) + np.linspace(-1, 0, 300)
    profile = profile_of([traits_of(Take(0, sung, None, None, wave))])
    assert (profile["vibrato_semitones"], profile["vibrato_hz"]) == pytest.approx(
        (0.6, 6.2), abs=0.06
    )


def test_distortion_is_the_spread_of_the_difference_on_the_mel_scale():
    tilt_db = np.linspace(0, 30, N_BANDS)
    assert distortion_db(tilt_db, tilt_db + 9) == pytest.approx(0, abs=1e-3)
    assert distortion_db(tilt_db, 0) == pytest.approx((tilt_db @ to_mel_scale()).std(), rel=0.01)


@given(
    st.lists(
        st.tuples(
            st.floats(0, 2),
            st.floats(0, 0.5),
            st.sampled_from(["SP", "AP", "ja/a", "ja/N", "ja/k"]),
        ),
        min_size=1,
    )
)
@settings(max_examples=100)
def test_labels_that_overlap_or_leave_gaps_still_give_whole_utterances(rows):
    labels = [Label(start_s, start_s + length_s, name) for start_s, length_s, name in sorted(rows)]
    notes = [Label(at / 5, (at + 1) / 5, "", 60 + at) for at in range(13)]
    for _, sung in filter(None, (utterance_of(*run, notes) for run in runs_of(labels))):
        inputs = phoneme_inputs(sung, 0) | frame_inputs(sung)
        assert len(inputs["cues"]) == sung.edges[-1] and sung.edges[-1] % STRIDE == 0
        assert all(np.isfinite(values).all() for values in inputs.values())
