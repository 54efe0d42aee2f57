"""Draws docs/sag-window.png: one sample of a SAG shard folder, over the spectrogram of its latents.

python benchmarks/sag_window.py SHARDS OUT.png
"""

import sys
import textwrap
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import webdataset

from notelake.features.sag import conditions as sag
from notelake.features.sag.mel_codec import N_BANDS


def draw(sample, out):
    heights = [1.15, 0.35, 0.7, 1.1, 1.6, 2.6]
    figure, axes = plt.subplots(
        6, sharex=True, figsize=(12, 7.5), height_ratios=heights, layout="constrained"
    )
    form, reference, rhythm, chroma, voice, backing = axes

    def times_s(values):
        return (np.arange(values.shape[-1]) + 0.5) * sag.WINDOW_S / values.shape[-1]

    def image(axis, values, **options):
        extent = (0, sag.WINDOW_S, -0.5, len(values) - 0.5)
        axis.imshow(
            values, aspect="auto", origin="lower", extent=extent, interpolation="nearest", **options
        )

    about, ids = sample["json"], sample["prompt_ids.npy"]
    for n, (label, prompt) in enumerate(zip(about["sections"], about["prompts"], strict=True)):
        start_s, end_s = times_s(ids)[ids == n][[0, -1]]
        form.axvspan(start_s, end_s, color=f"C{n}", alpha=0.2, lw=0)
        lines = [label.upper(), *textwrap.wrap(prompt, max(8, int((end_s - start_s) * 3.3)))]
        form.text(start_s + 0.15, 0.93, "\n".join(lines[:6]), va="top", size=8, clip_on=True)
    image(reference, sample["reference.npy"][::-1], cmap="Greys", vmin=0, vmax=2)
    for curve, color in zip(sample["rhythm.npy"], ("0.7", "C3"), strict=True):
        rhythm.fill_between(times_s(curve), curve, color=color, lw=0)
    image(chroma, sample["chroma.npy"], cmap="Blues", vmax=1.3)
    top, (scaled, is_voiced) = sample["cqt.npy"], sample["pitch.npy"].astype(float)
    for bins in top:
        voice.plot(times_s(bins), np.where(bins, bins - 1.0, np.nan), ".", color="0.75", ms=1)
    hertz = sag.LOWEST_HZ * (sag.HIGHEST_HZ / sag.LOWEST_HZ) ** scaled
    voice.plot(
        times_s(hertz), np.where(is_voiced, 69 + 12 * np.log2(hertz / 440), np.nan), "C3", lw=1.2
    )
    image(
        backing,
        sample["latents.npy"].T.reshape(-1, N_BANDS).T.astype(float),
        cmap="magma",
        vmin=-1.5,
    )

    names = (
        "structure,\nprompts",
        "",
        "beats,\ndownbeats",
        "chroma",
        "vocal pitch,\ntop-4 CQT",
        "backing\nlatents",
    )
    for axis, name in zip(axes, names, strict=True):
        axis.set_ylabel(name, rotation=0, ha="right", va="center")
        axis.set_yticks([])
    reference.set_yticks([0, 1], ["backward reference", "forward reference"], size=8)
    chroma.set_yticks([0, 4, 7, 11], "CEGB", size=8)
    voice.set_yticks([48, 60, 72, 84], ["C3", "C4", "C5", "C6"], size=8)
    backing.set_xlabel("seconds")
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    shards = sorted(map(str, Path(sys.argv[1]).glob("*.tar")))
    samples = webdataset.WebDataset(shards, shardshuffle=False).decode()
    draw(min(samples, key=lambda sample: sample["json"]["start_s"]), sys.argv[2])
