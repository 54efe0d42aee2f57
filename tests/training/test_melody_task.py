"""From sung files through shards and training to a composer."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from lakes import notelake
from midi_files import random_piece, write_folder

from notelake.catalog.splits import split
from notelake.features.melody.attributes import attributes_of, classes_of
from notelake.features.melody.lessons import lesson_of
from notelake.features.melody.likeness import KnownPieces
from notelake.features.melody.network import Stepper
from notelake.features.melody.shard_reader import open_melody_shards, read_leads
from notelake.features.melody.steps import FIELDS, N_GIVEN, N_HINTS, Prompt
from notelake.inference.song.composer.compose import compose_melody
from notelake.inference.song.composer.loading import load_composer
from notelake.ingest.match import match
from notelake.ingest.run import ingest
from notelake.models.melody import MelodyNetwork
from notelake.music.midi_writer import midi_bytes
from notelake.music.song import Melody, Song, Syllable
from notelake.music.song_midi import piece_of
from notelake.music.timeline import Timeline
from notelake.training.melody import VOCABULARY, collated
from notelake.training.run import train

WORDS = "the light and the rain on my way".split()  # noqa: SIM905


def sung_song(seed):
    start_q = np.array(
        [4 + 8 * line + at for line in range(6) for at in (-1, 0, 1, 1.5, 2, 3, 3.5, 4)]
    )
    degrees = np.cumsum(np.random.default_rng(seed).choice([-2, -1, 1, 2], 48)) % 7
    melody = Melody(start_q, start_q + 0.5, 60 + np.array([0, 2, 4, 5, 7, 9, 11])[degrees])
    syllables = tuple(Syllable(note, 1, WORDS[note % 8], note // 8) for note in range(48))
    return Song(Timeline(((4, 4),) * 13), melody, (), syllables)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("melody")
    files = {f"{n}.mid": midi_bytes(piece_of(sung_song(n))) for n in range(8)} | {
        "piano.mid": midi_bytes(random_piece(0))
    }
    ingest(home / "lake", write_folder(home / "songs", files), license="CC0-1.0", rights="cleared")
    split(home / "lake", ratios=(70, 30, 0))
    said = notelake("shards", home / "lake", "--kind", "melody", "--out", home / "shards")
    assert (
        "8 songs, 384 notes, tier open" in said and "1 piece, since it has neither lyrics" in said
    )
    options = {"steps": 25, "batch_size": 4, "context": 32, "learning_rate": 0.02}
    train(home / "shards", "melody-tiny", home / "run", **options)
    return home


def test_a_run_learns_and_composes_with_its_own_bank_and_tier(home):
    composer = load_composer(home / "run")
    details = composer.provenance.details
    assert details["validation"] < details["baselines"]["unigram"]
    assert details["baselines"]["n-gram"] < details["baselines"]["unigram"]
    assert len(composer.bank) == len(open_melody_shards(home / "shards").rows_of("train"))
    assert composer.provenance.license_tier == "open"
    assert len(compose_melody("the light and the rain", composer=composer).syllables) == 5


def test_the_prints_catch_every_melody_that_match_links_to_a_training_song(home, tmp_path):
    shards, known = (
        open_melody_shards(home / "shards"),
        KnownPieces(load_composer(home / "run").prints),
    )
    trained = shards.index["piece_id"].take(shards.rows_of("train")).to_pylist()
    files, caught = {}, set()
    for seed, n_quoted in product(range(8), (0, 9, 11, 13, 16, 24)):
        quoted, own = (sung_song(each).melody for each in (seed, 100 + seed))
        pitch = np.append(quoted.pitch[:n_quoted], own.pitch[n_quoted:]) + 5
        song = Song(Timeline(((4, 4),) * 13, ((0.0, 110.0),)), own._replace(pitch=pitch))
        files[name := f"{seed}-{n_quoted}.mid"] = midi_bytes(piece_of(song))
        if len(known.shared_notes(song.timeline.seconds(own.start_q), pitch)):
            caught.add(name)
    links = match(home / "lake", write_folder(tmp_path, files)).to_pylist()
    linked = {row["path"] for row in links if row["piece_id"] in trained}
    assert len(linked) > len(trained) and linked <= caught
    assert not any(name.endswith("-0.mid") for name in caught)


def test_numpy_gives_the_chances_that_torch_does(home):
    composer, lead = (
        load_composer(home / "run"),
        read_leads(open_melody_shards(home / "shards"), "train")[0],
    )
    torch.manual_seed(0)
    size = replace(composer.size, n_layers=2)
    network = MelodyNetwork(size, VOCABULARY).eval().requires_grad_(False)
    weights = {
        name: weight.normal_(0, 0.25).numpy() for name, weight in network.state_dict().items()
    }
    classes = classes_of(attributes_of(lead), composer.edges)
    lesson = lesson_of(Prompt(lead, classes, np.ones((len(classes), N_HINTS), bool)))
    batch = collated([lesson])
    logits = network(
        batch["steps"], batch["conditions"], batch["given"], [batch[f] for f in FIELDS]
    )

    stepper = Stepper(weights, size, 2, 9)
    assert len(lead.notes.pitch) > 2 * size.window
    for first, stop in zip(lead.first_notes, lead.first_notes[1:], strict=False):
        stepper.condition(lesson.conditions[first])
        for note in range(first, stop):
            rows = [0, note]  # the first candidate goes astray, and is not kept
            stepper.advance(lesson.steps[rows])
            for field, n_given in enumerate(N_GIVEN):
                given = lesson.given[rows, :n_given] if field else None
                ours = stepper.log_chances(field, lesson.cells[field][rows], given)[1]
                np.testing.assert_allclose(ours, logits[field][0, note].log_softmax(0), atol=2e-3)
        stepper.advance(lesson.steps[[0, 0]])
        stepper.keep(1, stop - first)


def test_wrong_shards_and_settings_are_named(home):
    asked = ("train", home / "shards", "--steps", 1, "--out", home / "other", "--model")
    assert "melody-1m" in notelake(*asked, "melody-huge", status=2)
    assert "dropout must" in notelake(*asked, "melody-tiny", "--set", "dropout=1", status=2)
