"""The built-in drums, by General MIDI key. They use no recordings."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ....music.audio import SAMPLE_RATE
from .synthesis import Random, Response, curve, faded_in, noise, ringing, spread, times_s

ELECTRONIC_KITS = (24, 25)
MEMBRANE = np.array([1, 1.59, 2.14, 2.3, 2.65, 2.92, 3.16, 3.5, 3.6, 4.06])  # ratios of its modes

Drum = Callable[[float, Random], np.ndarray]  # the force from 0 to 1, into a stereo wave


def drum(kit: int, key: int) -> Drum | None:
    return (ELECTRONIC_DRUMS if kit in ELECTRONIC_KITS else {}).get(key) or DRUMS.get(key)


def _samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def _burst(
    seconds: float, colour: Response, rate: float, random: Random, width: float = 0.3
) -> np.ndarray:
    n = _samples(min(seconds, 8 / rate))  # by then it has fallen by 70 dB
    wave = np.zeros((_samples(seconds), 2), np.float32)
    wave[:n] = noise(n, colour, width, random) * np.exp(-rate * times_s(n))[:, None]
    return wave


def _thump(seconds: float, hz: float, bend: float, bend_s: float, rate: float) -> np.ndarray:
    """A head whose pitch falls as it slackens after the stroke."""
    time_s = times_s(_samples(seconds))
    cycles = hz * (time_s + bend * bend_s * (1 - np.exp(-time_s / bend_s)))
    return (np.sin(2 * np.pi * cycles) * np.exp(-rate * time_s))[:, None]


def _head(seconds: float, hz: float, rate: float, random: Random) -> np.ndarray:
    gains = random.uniform(0.5, 1, len(MEMBRANE)) / MEMBRANE**1.3
    return ringing(_samples(seconds), hz * MEMBRANE, spread(gains, 0.15, random), rate * MEMBRANE)


def _metal(
    seconds: float, colour: Response, rate: float, n_modes: int, random: Random
) -> np.ndarray:
    """Of unit power at first. Every stroke finds the same modes, and stirs them differently."""
    hz = np.random.default_rng(n_modes).uniform(min(colour), 16_000, n_modes)
    gains = curve(hz, colour) * (random.normal(size=n_modes) + 1j * random.normal(size=n_modes))
    gains *= np.sqrt(2) / np.linalg.norm(gains)
    return ringing(_samples(seconds), hz, spread(gains, 0.3, random), rate * (0.6 + hz / 12_000))


def _kick(hz: float, bend: float, rate: float, force: float, random: Random) -> np.ndarray:
    beater = _burst(0.5, {100: 0, 600: -10, 3000: -9, 6000: -16, 12000: -32}, 130, random, 0)
    return np.tanh(1.5 * _thump(0.5, hz, bend, 0.016, rate)) + 0.3 * force * beater


def _snare(force: float, random: Random) -> np.ndarray:
    wires = _burst(0.5, {100: -20, 300: -2, 900: -3, 3500: 0, 8000: -5, 16000: -18}, 22, random)
    stick = _burst(0.5, {200: -6, 1500: 0, 6000: -6, 16000: -20}, 140, random)
    shell = _thump(0.5, 185, 0.35, 0.012, 30) + 0.45 * _head(0.5, 205, 16, random)
    return shell + (0.22 + 0.15 * force) * wires + 0.4 * force * stick


def _rim(force: float, random: Random) -> np.ndarray:
    hz, rates = np.array([230, 480, 790, 1270, 1750, 2600]), np.array([45, 55, 70, 80, 85, 120])
    gains = spread(np.array([0.4, 0.9, 0.6, 0.7, 0.8, 0.4]), 0.1, random)
    click = _burst(0.25, {300: -8, 2500: 0, 7000: -6, 16000: -20}, 110, random)
    return ringing(_samples(0.25), hz, gains, rates) + 0.8 * force * click


def _clap(force: float, random: Random) -> np.ndarray:
    colour = {200: -24, 700: -4, 1200: 2, 3000: -2, 8000: -10, 16000: -24}
    wave = 0.45 * _burst(0.4, colour, 26 - 6 * force, random, 0.6)
    for delay in (0, _samples(0.008), _samples(0.017)):
        wave[delay:] += _burst(0.4, colour, 220, random)[: len(wave) - delay]
    return wave


def _tom(hz: float, force: float, random: Random) -> np.ndarray:
    stick = _burst(0.9, {200: 0, 2500: -6, 9000: -24}, 90, random)
    return _thump(0.9, hz, 0.3, 0.05, 8) + 0.3 * _head(0.9, hz, 12, random) + 0.3 * force * stick


def _hi_hat(rate: float, force: float, random: Random) -> np.ndarray:
    seconds = 8 / rate
    colour = {300: -16, 1000: -16, 3000: -9, 6000: -1, 9000: 0, 16000: -8}
    stick = _burst(seconds, {200: -10, 1000: -4, 5000: 0, 16000: -10}, 260, random)
    hiss = _burst(seconds, {100: -40, **colour}, rate * 1.2, random)
    return _metal(seconds, colour, rate, 220, random) + 0.7 * hiss + force * stick


def _ride(force: float, random: Random) -> np.ndarray:
    colour = {350: -16, 1200: -16, 3500: -6, 6000: 0, 10000: 0, 16000: -10}
    stick = _burst(2.2, {200: -12, 1500: -8, 6000: 0, 16000: -8}, 110, random)
    ping = _metal(2.2, colour, 22, 120, random) + _burst(2.2, {100: -40, **colour}, 14, random)
    return 0.15 * _metal(2.2, colour, 3, 260, random) + 0.5 * ping + 1.4 * force * stick


def _crash(force: float, random: Random) -> np.ndarray:
    colour = {350: -10, 1000: -7, 3500: 0, 7000: -1, 16000: -14}
    wash = _burst(2.9, {100: -40, **colour}, 3.2, random, 0.8)
    return faded_in(_metal(2.9, colour, 2.4, 300, random) + force * wash, 0.004)


def _tambourine(force: float, random: Random) -> np.ndarray:
    colour = {2200: -16, 4500: -6, 6500: 0, 10000: 2, 16000: -6}
    wave = _metal(0.45, colour, 24, 70, random)
    for delay in map(_samples, random.uniform(0.006, 0.035, 3)):  # the jingles rebound
        wave[delay:] += 0.4 * _metal(0.45, colour, 24, 70, random)[: len(wave) - delay]
    return wave + force * _burst(0.45, {200: -12, 2000: -6, 7000: 0, 16000: -6}, 90, random)


def _shaker(force: float, random: Random) -> np.ndarray:
    colour = {200: -26, 1500: -14, 4000: -3, 7000: 0, 11000: -3, 16000: -12}
    return faded_in(_burst(0.2, colour, 48, random), 0.012 - 0.008 * force)


DRUMS: dict[int, Drum] = {
    **dict.fromkeys((35, 36), partial(_kick, 54, 1.8, 17)),
    37: _rim,
    **dict.fromkeys((38, 40), _snare),
    39: _clap,
    **{
        key: partial(_tom, hz)
        for key, hz in ((41, 68), (43, 80), (45, 101), (47, 120), (48, 143), (50, 170))
    },
    42: partial(_hi_hat, 48),
    44: partial(_hi_hat, 70),
    46: partial(_hi_hat, 10),
    **dict.fromkeys((49, 57), _crash),
    **dict.fromkeys((51, 59), _ride),
    54: _tambourine,
    **dict.fromkeys((69, 70, 82), _shaker),
}
ELECTRONIC_DRUMS: dict[int, Drum] = dict.fromkeys((35, 36), partial(_kick, 48, 3.5, 11))
