"""Analysis of the lake's recordings, renders, and SAG shards."""

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import webdataset
from accompanists import save_separator
from distributed import LocalCluster
from lakes import notelake, one
from midi_files import write_folder
from recordings import encoded, mixed, performed, stems
from safetensors.torch import save_file
from songs import TWINKLE, song_of
from swift_f0 import SwiftF0

from notelake.catalog.audits import audit
from notelake.catalog.lake import open_lake
from notelake.catalog.lineage import lineage
from notelake.catalog.splits import split
from notelake.catalog.takedown import block, unblock
from notelake.features.analyze import analyze
from notelake.features.audio.pitch import track_of_labels, track_pitch
from notelake.features.audio.separation import why_unusable
from notelake.features.audio.top_pitches import top_pitches
from notelake.features.sag import codecs, samples
from notelake.features.sag import conditions as sag
from notelake.features.sag.codecs import load_codec
from notelake.features.shard_format import open_shards
from notelake.features.shard_writer import write_shards
from notelake.inference.measures.rhythm import rhythm_f1
from notelake.inference.render_stems import render_stems
from notelake.ingest.run import ingest
from notelake.music.audio import SAMPLE_RATE, resample
from notelake.music.label_files import Label
from notelake.music.song_midi import piece_of
from notelake.support.errors import NotelakeError

OPEN = {"license": "CC-BY-4.0", "rights": "cleared"}
NO_SEPARATOR = __file__  # a file that is no model, so that nothing is downloaded


def windows(folder):
    shards = sorted(map(str, folder.glob("*.tar")))
    return list(webdataset.WebDataset(shards, shardshuffle=False).decode())


def tone(hertz, seconds):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * SAMPLE_RATE)) / SAMPLE_RATE).astype(
        np.float32
    )


@pytest.fixture(scope="module")
def roadmap():
    """Two minutes at 120 BPM, with an A sung from 10 to 11 s."""
    labels = {
        "beats": [Label(n / 2, n / 2, "", n % 4 == 0) for n in range(240)],
        "chords": [Label(0, 4, "A:min7"), Label(6, 8, "N"), Label(8, 200, "G:maj")],
        "sections": [
            Label(1, 8, "intro\tsoft"),
            Label(8, 20, "pre-chorus"),
            Label(20, 110, "chorus"),
            Label(110, np.inf, "outro"),
        ],
        "captions": [Label(0, np.inf, "a song")],
        "vocal_pitch": [Label(t, t, "", 440.0) for t in np.arange(10, 11, 0.005)],
    }
    return sag.roadmap_of(labels, np.pad(tone(440, 1), (10 * SAMPLE_RATE, 109 * SAMPLE_RATE)))


def test_the_conditions_of_a_window(roadmap):
    window = sag.conditions(roadmap, 0)

    def at(values, time_s):
        return values[..., int(time_s / sag.WINDOW_S * values.shape[-1])]

    assert [array.shape for array in window[:5]] == [
        (2, 2378),
        (12, 1024),
        (1024,),
        (2, 4756),
        (4, 4096),
    ]
    assert at(window.rhythm, 2) == pytest.approx([1, 1], abs=0.02)
    assert at(window.rhythm, 2.5) == pytest.approx([1, 0], abs=0.02)
    assert at(window.rhythm, 2.6)[0] == pytest.approx(0.6, abs=0.07)  # a bell, not a spike
    assert [np.flatnonzero(at(window.chroma, t)).tolist() for t in (1, 5, 7, 9)] == [
        [0, 4, 7, 9],
        [],
        [],
        [2, 7, 11],
    ]
    assert [at(window.structure, t) for t in (0, 9, 30)] == [1, 7, 8]
    assert [window.sections[at(window.prompt_ids, t)].prompt for t in (0, 9)] == ["soft", "a song"]
    assert at(window.pitch, 10.5) == pytest.approx([np.log(8.8) / np.log(18), 1], abs=1e-3)
    assert (
        at(window.cqt, 10.5)[0] == 70
        and not at(window.cqt, 12).any()
        and not at(window.pitch, 12).any()
    )
    assert [at(window.reference, t).tolist() for t in (4, 9, 30)] == [
        [True, False],
        [False, True],
        [False, False],
    ]


def test_windows_start_at_sections_cover_the_song_and_are_padded_not_stretched(roadmap):
    starts = sag.window_starts(roadmap)
    assert np.array(starts) * sag.FRAME_S == pytest.approx(
        [0, 8, 20, 50, 80, 110], abs=sag.FRAME_S / 2
    )
    assert [sag.conditions(roadmap, first).structure[0] for first in starts] == [1, 7, 8, 8, 8, 2]
    last = sag.conditions(roadmap, starts[-1])
    assert last.mask.sum() == pytest.approx(10 / sag.FRAME_S, abs=1) and not last.reference.any()
    assert not last.structure[~last.mask].any() and not last.chroma[:, ~last.mask].any()
    assert not last.rhythm[:, 510:].any()


def test_the_high_pass_favours_the_melody_over_a_louder_low_note():
    assert set(top_pitches(tone(523.25, 1) + 2 * tone(110, 1))[0, 20:-20]) == {73}


def test_silence_is_skipped_without_changing_the_pitch_around_it():
    audio = np.concatenate([np.zeros(30_000), tone(330, 0.3), np.zeros(50_000), tone(220, 0.3)])
    audio = resample(audio.astype(np.float32), SAMPLE_RATE, 16_000)
    ours, whole = track_pitch(audio, 16_000), SwiftF0().detect(audio / np.abs(audio).max(), 16_000)
    assert ours.is_voiced.any() and ours.is_voiced.tolist() == (whole.confidence >= 0.5).tolist()
    assert np.allclose(ours.pitch_hz[ours.is_voiced], whole.pitch_hz[ours.is_voiced])


def test_the_mel_codec_keeps_the_music():
    song, _, backing, _ = performed()
    codec, audio = load_codec("mel"), backing[: 10 * SAMPLE_RATE].mean(axis=1, keepdims=True)
    latents = codec.encode(audio)
    again = codec.decode(latents)
    assert latents.shape == (256, 216) and again.shape == (216 * 2048, 1)
    assert np.abs(codec.encode(again) - latents).mean() < 0.1
    assert again.std() == pytest.approx(audio.std(), rel=0.15)
    beats_s = song.timeline.seconds(song.timeline.beats_q)
    assert rhythm_f1(beats_s[beats_s < 10], again, SAMPLE_RATE) > 0.9


@pytest.fixture(scope="module")
def autoencoder(tmp_path_factory):
    from diffusers import AutoencoderOobleck

    torch.manual_seed(0)
    sizes = {"encoder_hidden_size": 4, "decoder_input_channels": 2, "decoder_channels": 2}
    folder = tmp_path_factory.mktemp("sao")
    AutoencoderOobleck(**sizes, channel_multiples=[1] * 5).save_pretrained(folder / "vae")
    return folder


def test_stable_audios_autoencoder_gives_the_same_in_chunks(autoencoder, monkeypatch):
    from diffusers import AutoencoderOobleck

    monkeypatch.setattr(codecs, "FRAMES_AT_ONCE", 35)
    codec, audio = load_codec(str(autoencoder)), performed()[2][: 70 * 2048]
    network = AutoencoderOobleck.from_pretrained(autoencoder / "vae")
    with torch.no_grad():
        whole = network.encode(torch.tensor(audio.T[None])).latent_dist.mean
        assert np.allclose(codec.encode(audio), whole[0], atol=1e-5)
        assert np.allclose(
            codec.decode(whole[0].numpy()), network.decode(whole).sample[0].T, atol=1e-5
        )


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    """A lake with two tunes and their renders, split."""
    home = tmp_path_factory.mktemp("renders")
    tunes = {
        "a.mid": song_of(TWINKLE, tempo=200.0),
        "b.mid": song_of("E4 D4 C4 D4|E4 E4 E4:2|D4:2 G4:2", tempo=180.0),
    }
    files = {name: piece_of(song) for name, song in tunes.items()} | {"a.lab": "0 4.8 F:maj7"}
    ingest(home / "lake", write_folder(home / "tunes", files), **OPEN)
    assert render_stems(home / "lake", styles=["folk"]).n_new == 2
    split(home / "lake", ratios=[1, 0, 1])
    return home / "lake"


def test_a_render_has_exact_labels_and_its_sources_family(rendered):
    assert render_stems(rendered, styles=["folk"]).n_earlier == 2
    same_part = (
        "SELECT count(*) FROM splits a, splits b, (SELECT DISTINCT * FROM renders) r WHERE "
        "a.piece_id = r.piece_id AND b.piece_id = rendered_from AND a.part = b.part"
    )
    assert one(rendered, same_part) == 2
    assert one(rendered, "SELECT list(DISTINCT license_tier) FROM recordings") == ["open"]
    assert one(
        rendered,
        "SELECT count(*) FROM chords JOIN recordings USING (piece_id) WHERE label = 'F:maj7'",
    )
    assert one(rendered, "SELECT bool_and(caption LIKE 'folk, %guitar%BPM%') FROM sections")


def test_a_renders_pitch_is_what_a_tracker_hears():
    _, vocal, _, labels = performed()
    heard = track_pitch(vocal, SAMPLE_RATE)
    told = track_of_labels(labels["vocal_pitch"], len(vocal) / SAMPLE_RATE)
    n = min(len(heard.times_s), len(told.times_s))
    both = heard.is_voiced[:n] & told.is_voiced[:n]
    assert both.sum() > 0.9 * max(heard.is_voiced.sum(), told.is_voiced.sum())
    assert np.median(np.abs(heard.midi_pitch[:n] - told.midi_pitch[:n])[both]) < 0.15


def test_a_render_is_taken_down_with_its_source_and_not_the_reverse(lake, add):
    add({"a.mid": piece_of(song_of(tempo=240.0))}, **OPEN)
    render_stems(lake, limit=1)
    tiers = "SELECT list(license_tier ORDER BY medium) FROM pieces"
    split(lake)
    assert "a render" in block(lake, "a.mid", "a request").affected["held_as"].to_pylist()
    assert one(lake, tiers) == ["blocked", "blocked"]
    unblock(lake, "a.mid", "a mistake")
    block(lake, "backing.flac", "a request")
    assert one(lake, tiers) == ["open", "blocked"]


@pytest.fixture(scope="module")
def written(rendered):
    return write_shards(rendered, out=rendered.parent / "shards", kind="sag")


def test_shards(rendered, written):
    manifest, folder = written.manifest, rendered.parent / "shards"
    read, index = windows(folder), pq.read_table(folder / "index.parquet")
    assert (manifest["license_tier"], manifest["obligations"]) == ("open", ["attribution"])
    assert len(read) == len(index) == 6 and {s["__key__"] for s in read} == set(
        index["key"].to_pylist()
    )
    first = min(read, key=lambda sample: sample["__key__"])
    assert (
        first["latents.npy"].shape == (256, 1024)
        and not first["latents.npy"][:, ~first["mask.npy"]][:, 1:].any()
    )
    assert (
        first["json"]["sections"] == ["intro", "verse", "outro"]
        and len(first["json"]["prompts"]) == 3
    )
    assert (
        first["json"]["sources"]["beats"] == "annotation"
        and first["json"]["sources"]["vocal_pitch"] == "annotation"
    )
    assert set(lineage(rendered, folder)["piece_id"].to_pylist()) == set(
        index["piece_id"].to_pylist()
    )
    assert not any(finding.rows.num_rows for finding in audit(rendered))
    with pytest.raises(NotelakeError, match="needs EPC shards"):
        open_shards(folder)
    assert write_shards(rendered).manifest["parts"]["train"]["n_samples"] == 1


def test_a_score_gives_the_conditions_that_its_recording_has(lake, add, tmp_path):
    song, vocal, _, labels = performed()
    files = {
        f"a/{kind}.txt": "".join(
            f"{x.start_s}\t{x.end_s}\t{x.text or x.value}\n" for x in labels[kind]
        )
        for kind in ("beats", "chords", "sections")
    }
    add(stems("a") | files)
    split(lake)
    write_shards(lake, out=tmp_path / "shards", kind="sag")
    roadmap = sag.roadmap_of(sag.labels_of_song(song), vocal)
    for sample in windows(tmp_path / "shards"):
        from_score = sag.conditions(roadmap, round(sample["json"]["start_s"] / sag.FRAME_S))
        for name in ("rhythm", "chroma", "structure", "mask", "reference", "prompt_ids"):
            assert np.array_equal(getattr(from_score, name), sample[f"{name}.npy"]), name
        assert np.abs(from_score.pitch - sample["pitch.npy"]).mean() < 0.002


def test_a_stopped_job_goes_on_where_it_was_and_gives_the_same_bytes(
    rendered, written, tmp_path, monkeypatch
):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(samples, "gathered", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        write_shards(rendered, out=tmp_path / "stopped", kind="sag")
    monkeypatch.setattr(samples, "load_stems", None)
    assert write_shards(rendered, out=tmp_path / "stopped", kind="sag").manifest == written.manifest


def test_a_cluster_gives_the_same_shards(rendered, written, tmp_path):
    with LocalCluster(
        1, processes=False, protocol="tcp://", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        address = cluster.scheduler_address
        assert (
            write_shards(rendered, out=tmp_path / "far", scheduler=address, kind="sag").manifest
            == written.manifest
        )
        lake = tmp_path / "lake"
        ingest(lake, write_folder(tmp_path / "in", {"a.mid": piece_of(song_of(tempo=240.0))}))
        assert render_stems(lake, scheduler=address).n_new == 1
        assert analyze(lake, scheduler=address).n_new == 2


def test_pretrained_weights_pass_on_their_terms(rendered, autoencoder, tmp_path):
    manifest = write_shards(rendered, out=tmp_path, kind="sag", codec=str(autoencoder)).manifest
    assert (manifest["license_tier"], manifest["codec"]) == ("research", "sao")
    assert windows(tmp_path)[0]["latents.npy"].shape == (2, 1024)
    with pytest.raises(NotelakeError, match="other settings"):
        write_shards(rendered, out=tmp_path, kind="sag")


def test_analysis_fills_in_what_is_not_given_and_says_where_each_value_is_from(lake, add):
    song = performed()[0]
    beats = "\n".join(f"{time_s:.3f}" for time_s in song.timeline.seconds(song.timeline.beats_q))
    add(stems("a") | {"a/beats.txt": beats, "metadata.csv": "path,genre\na/vocals.wav,Polka"})
    assert (analyze(lake).n_new, analyze(lake).n_new) == (1, 0)
    sources = open_lake(lake).sql("SELECT kind, source FROM label_sets").to_pydict()
    assert dict(zip(*sources.values(), strict=True)) == {
        **{"beats": "annotation", "stems": "given", "sections": "form", "captions": "described"},
        **dict.fromkeys(("downbeats", "chords", "keys"), "listener"),
        **{"vocal_pitch": "swift-f0", "vocal_notes": "transcriber"},
    }
    downbeats_s = one(lake, "SELECT list(time_s ORDER BY time_s) FROM beats WHERE is_downbeat")
    assert downbeats_s[:12] == pytest.approx(
        song.timeline.seconds(song.timeline.bar_starts_q[:12]), abs=1e-3
    )
    assert one(lake, "SELECT list(label ORDER BY start_s) FROM sections") == [
        "intro",
        "verse",
        "outro",
    ]
    assert one(lake, "SELECT bool_and(caption LIKE 'Polka, %132 BPM, in C major') FROM sections")
    add({"a/chords.lab": "0 9 F#"})
    assert one(lake, "SELECT list(label) FROM chords") == ["F#:maj"] and analyze(lake).n_new == 1


def test_a_mix_is_refused_until_it_can_be_separated_and_is_never_taken_for_a_vocal(
    lake, add, tmp_path
):
    add({"mix.flac": encoded(mixed()[: 3 * SAMPLE_RATE])})
    split(lake)
    assert "No vocal and backing: 1 recording, since separating needs" in notelake(
        "analyze", lake, "--separator", NO_SEPARATOR
    )
    assert one(lake, "SELECT count(*) FROM beats") and not one(
        lake, "SELECT count(*) FROM vocal_pitch"
    )
    with pytest.raises(NotelakeError, match=r"No recording .* separating needs the Demucs model"):
        write_shards(lake, kind="sag", separator=NO_SEPARATOR)

    manifest = write_shards(lake, kind="sag", separator=str(save_separator(tmp_path))).manifest
    assert manifest["refused"] == {} and one(lake, "SELECT stems FROM recordings") == "demucs"
    block(lake, "mix.flac", "a request", purge=True)
    assert not list((lake / "audio").iterdir()) and not one(
        lake, "SELECT count(items) FROM analysis_log"
    )


def test_a_separator_is_named_or_is_a_file_of_one_of_demucss_networks(tmp_path):
    about = {"klass": "collections.OrderedDict", "args": "[]", "kwargs": "{}"}
    save_file({}, tmp_path / "other.safetensors", about)
    assert "no plain Demucs network" in why_unusable(str(tmp_path / "other.safetensors"))
    assert "no such file" in why_unusable("models/lost.safetensors")


def test_stems_without_an_accompaniment_are_left_out(lake, add):
    add(stems("a") | {"a/backing.wav": encoded(performed()[2] * 0, "WAV")})
    assert analyze(lake).refused == {"it has no accompaniment": 1}
