"""The built-in pitched instruments, by General MIDI program. They use no recordings.

Each gives the stereo wave of a held key, struck with a force from 0 to 1.
"""

from dataclasses import dataclass, replace

import numpy as np

from ....music.audio import SAMPLE_RATE
from ....support.jit import kernel
from ..effects import biquad, filtered
from .synthesis import (
    HIGHEST_HZ,
    Random,
    Response,
    curve,
    faded_in,
    hertz,
    low_pass,
    ringing,
    spread,
)

MAX_PARTIALS = 70
LONGEST_RING = 14 * SAMPLE_RATE
VIBRATO_STEP = 64  # samples


@dataclass(frozen=True)
class String:
    """A struck or plucked string. Values are for middle C."""

    body: Response
    place: float  # where it is struck, as a share of its length
    slope: float  # the partials fall as their number to this power
    bright_hz: float  # and faster above this, at middling force
    rate: float  # of the decay of the fundamental, per second
    damping_hz: float  # a partial this high decays faster by 1 a second
    stiffness: float = 2e-5
    aftersound: float = 0.3  # the share that rings on, a little out of tune
    knock: float = 0.05  # the noise of the stroke
    roughness_db: float = 3.0  # how unevenly the body radiates
    width: float = 0.25
    attack_s: float = 0.0015
    release_s: float = 0.22

    def wave(self, pitch: int, force: float, n_samples: int, random: Random) -> np.ndarray:
        octaves, k = (pitch - 60) / 12, np.arange(1, MAX_PARTIALS + 1)
        stiffness = self.stiffness * (0.3 + 2.8**octaves)
        hz = hertz(pitch) * k * np.sqrt((1 + stiffness * k**2) / (1 + stiffness))
        bright_hz = self.bright_hz * 2 ** (2.4 * (force - 0.6) + 0.4 * octaves)
        gains = (0.12 + np.abs(np.sin(np.pi * k * self.place))) / k**self.slope
        gains *= low_pass(hz, bright_hz, 1.5) * curve(hz, self.body)
        gains *= 10 ** (self.roughness_db / 20 * np.clip(random.normal(size=len(k)), -1.5, 1.5))
        turned = gains * np.exp(1j * self.roughness_db * 0.5 * random.normal(size=len(k)))
        rates = self.rate * 1.5**octaves + (hz / self.damping_hz) ** 1.4
        rates *= np.exp(0.25 * random.normal(size=len(k)))
        detuning = 1 + 5e-4 * random.normal(size=len(k))

        knock_hz = np.geomspace(70, 9000, 90) * random.uniform(0.97, 1.03, 90)
        knock = self.knock * np.linalg.norm(gains) * random.normal(size=90) / 3
        knock *= curve(knock_hz, self.body) * low_pass(knock_hz, bright_hz, 0.6)
        wave = ringing(
            min(n_samples, LONGEST_RING),
            np.concatenate([hz, hz * detuning, knock_hz]),
            spread(np.concatenate([turned, self.aftersound * turned, knock]), self.width, random),
            np.concatenate([rates, 0.3 * rates, 22 + knock_hz / 45]),
        )
        return faded_in(wave, self.attack_s)


@dataclass(frozen=True)
class Bar:
    """A tine, bar or tone wheel: each mode is a ratio of frequency, a gain and a rate of decay."""

    modes: tuple[tuple[float, float, float], ...]
    beating_hz: float  # of its tremolo, which moves between the ears
    release_s: float

    def wave(self, pitch: int, force: float, n_samples: int, random: Random) -> np.ndarray:
        ratios, gains, rates = np.array(self.modes).T
        hz, rates = hertz(pitch) * ratios, rates * 1.4 ** ((pitch - 60) / 12)
        gains = gains * ratios ** (1.4 * (force - 0.65)) * low_pass(hz, 6000, 2)
        tremolo = 0.07 * gains[:, None] * [1.4, -0.6]
        wave = ringing(
            min(n_samples, LONGEST_RING) if rates.all() else n_samples,
            np.concatenate([hz, hz + self.beating_hz, hz - self.beating_hz]),
            np.concatenate([spread(gains, 0.1, random), tremolo, tremolo[:, ::-1]]),
            np.tile(rates, 3),
        )
        return faded_in(wave, 0.002)


@dataclass(frozen=True)
class Ensemble:
    """Many players on one note, each with a vibrato and a tuning of their own."""

    body: Response
    vibrato_cents: float
    detuning_cents: float
    attack_s: float
    release_s: float

    def wave(self, pitch: int, force: float, n_samples: int, random: Random) -> np.ndarray:
        n_players, table_size = 6, 2048
        hz = hertz(pitch) * np.arange(1, table_size // 8)
        gains = curve(hz, self.body) * hz[0] / hz * (hz < HIGHEST_HZ)
        gains *= low_pass(hz, 3500 * 4 ** (force - 0.6), 1)
        wave = np.zeros((n_samples, 2), np.float32)
        time_s = np.arange(n_samples // VIBRATO_STEP + 1) * VIBRATO_STEP / SAMPLE_RATE
        for player, side in enumerate(np.linspace(-1, 1, n_players)):
            own = gains * np.exp(random.normal(size=len(hz)) * (0.35 + 3j))
            table = np.fft.irfft(np.append(0, own), table_size).astype(np.float32)
            speeds, phases = random.uniform((4.6, 0.2), (6.2, 0.7)), random.uniform(0, 7, 2)
            vibrato, drift = np.sin(2 * np.pi * speeds[:, None] * time_s + phases[:, None])
            offset = (5 * player % n_players) / (n_players - 1) * 2 - 1
            cents = self.vibrato_cents * vibrato + self.detuning_cents * (offset + drift) / 2
            steps = hz[0] * 2 ** (cents / 1200) * table_size / SAMPLE_RATE
            _bow(wave, np.append(table, table[0]), steps, 0.5 + 0.4 * side)
        return faded_in(wave, self.attack_s)


@dataclass(frozen=True)
class Overdriven:
    """A string through an amplifier and its loudspeaker."""

    string: String
    release_s: float

    def wave(self, pitch: int, force: float, n_samples: int, random: Random) -> np.ndarray:
        clean = self.string.wave(pitch, force, n_samples, random)[:, :1]
        drive, bias = (3 + 9 * force) / (np.abs(clean[:8000]).max() + 1e-9), 0.2
        return np.repeat(filtered(np.tanh(clean * drive + bias) - np.tanh(bias), CABINET), 2, 1)


CABINET = (
    biquad("high-pass", 90),
    biquad("bell", 2300, 4, 1.0),
    biquad("low-pass", 4200),
    biquad("low-pass", 6000),
)
PIANO = String(
    {40: -22, 110: -5, 250: 0, 1000: 0, 3000: -2, 8000: -10},
    place=0.12, slope=1.25, bright_hz=1300, rate=1.8, damping_hz=950,
    stiffness=1.7e-4, knock=0.09, width=0.3, attack_s=0.003, release_s=0.35,
)  # fmt: skip
STEEL_GUITAR = String(
    {60: -14, 105: 1, 150: -2, 210: 2, 400: 0, 700: -4, 2500: 2, 6000: 2, 14000: -4},
    place=0.17, slope=1.0, bright_hz=4500, rate=1.5, damping_hz=1100, knock=0.12,
)  # fmt: skip
NYLON_GUITAR = String(
    {60: -14, 100: 0, 200: 3, 420: 2, 800: -3, 2500: -1, 8000: -8},
    place=0.2, slope=1.15, bright_hz=2200, rate=2.0, damping_hz=650, knock=0.1, attack_s=0.002,
)  # fmt: skip
ELECTRIC_GUITAR = String(
    {70: -8, 200: -1, 900: 0, 2800: 5, 4500: -2, 8000: -24},
    place=0.14, slope=1.0, bright_hz=3000, rate=1.1, damping_hz=1400,
    knock=0.04, roughness_db=2, width=0.15, release_s=0.14,
)  # fmt: skip
ELECTRIC_BASS = String(
    {30: -6, 70: 0, 300: 0, 900: 0, 2500: -4, 6000: -24},
    place=0.29, slope=1.35, bright_hz=2200, rate=2.2, damping_hz=350, aftersound=0.5,
    knock=0.02, roughness_db=0.8, width=0, attack_s=0.004, release_s=0.1,
)  # fmt: skip
UPRIGHT_BASS = replace(
    ELECTRIC_BASS, bright_hz=1400, rate=5.0, damping_hz=190, knock=0.08, roughness_db=1.5
)
SYNTH_BASS = replace(ELECTRIC_BASS, place=0.35, slope=1.1, bright_hz=3000, damping_hz=170, knock=0)
SYNTH = String(
    {100: 0, 8000: 0},
    place=0.38, slope=0.9, bright_hz=4000, rate=2.5, damping_hz=420, stiffness=0, aftersound=0.4,
    knock=0, roughness_db=0.5, width=0.4, release_s=0.3,
)  # fmt: skip
HARP = replace(NYLON_GUITAR, place=0.36, slope=1.4, rate=1.5, knock=0.05, release_s=1.2)
PIZZICATO = replace(NYLON_GUITAR, rate=9, damping_hz=250, width=0.5, attack_s=0.006, release_s=0.5)
BANJO = String(
    {100: -18, 300: 0, 900: 3, 3000: 1, 9000: -8},
    place=0.11, slope=0.8, bright_hz=3500, rate=5.0, damping_hz=600, knock=0.2,
)  # fmt: skip
ZITHER = replace(BANJO, slope=1.1, rate=1.8, knock=0.08, release_s=1.0)
ELECTRIC_PIANO = Bar(
    ((1, 1, 0.8), (2, 0.42, 1.3), (3, 0.2, 2), (4, 0.09, 2.8), (5, 0.05, 3.6), (6, 0.025, 4.5),
     (7.1, 0.06, 9), (9, 0.01, 7), (17.6, 0.025, 28)),
    beating_hz=4.3, release_s=0.18,
)  # fmt: skip
VIBRAPHONE = Bar(((1, 1, 0.8), (4, 0.25, 3.5), (9.9, 0.06, 14)), beating_hz=5.0, release_s=0.9)
BELLS = Bar(((1, 1, 1.4), (2, 0.08, 3), (2.76, 0.1, 12), (5.4, 0.06, 20)), 0.7, release_s=1.5)
ORGAN = Bar(
    ((1, 1, 0), (2, 0.7, 0), (3, 0.4, 0), (4, 0.3, 0), (6, 0.12, 0), (8, 0.1, 0), (3, 0.4, 9)),
    beating_hz=6.2, release_s=0.08,
)  # fmt: skip
STRINGS = Ensemble(
    {60: -4, 280: 2, 500: 0, 1300: -9, 2500: -6, 4500: -9, 10000: -18},
    vibrato_cents=10, detuning_cents=9, attack_s=0.2, release_s=0.9,
)  # fmt: skip
PAD = Ensemble({100: 0, 900: 0, 3000: -9, 9000: -24}, 1.5, 12, attack_s=0.25, release_s=1.1)

INSTRUMENTS: dict[int, String | Bar | Ensemble | Overdriven] = {
    program: instrument
    for instrument, programs in (
        (PIANO, (0, 1, 2, 3)),
        (ELECTRIC_PIANO, (4, 5)),
        (BELLS, (8, 9, 10)),
        (VIBRAPHONE, (11,)),
        (ORGAN, (16, 17, 18)),
        (NYLON_GUITAR, (24,)),
        (STEEL_GUITAR, (25,)),
        (ELECTRIC_GUITAR, (26, 27)),
        (Overdriven(ELECTRIC_GUITAR, 0.12), (29, 30)),
        (UPRIGHT_BASS, (32,)),
        (ELECTRIC_BASS, (33, 34, 35)),
        (SYNTH_BASS, (38, 39)),
        (PIZZICATO, (45,)),
        (HARP, (46,)),
        (STRINGS, (48, 49, 50, 51)),
        (SYNTH, (81,)),
        (PAD, (88, 89, 90)),
        (BANJO, (105,)),
        (ZITHER, (107,)),
    )
    for program in programs
}


@kernel
def _bow(wave: np.ndarray, table: np.ndarray, steps: np.ndarray, pan: float) -> None:
    """Add one cycle, repeated at a speed that changes every VIBRATO_STEP samples."""
    size, at = len(table) - 1, 0.0
    for i in range(len(wave)):
        whole = int(at)
        value = table[whole] + (at - whole) * (table[whole + 1] - table[whole])
        wave[i, 0] += (1 - pan) * value
        wave[i, 1] += pan * value
        at += steps[i // VIBRATO_STEP]
        if at >= size:
            at -= size
