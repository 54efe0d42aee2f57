"""SoundFont files (SF2, and SF3 with its Ogg samples), read into the zones that play each key."""

import io
import mmap
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from ....support.errors import NotelakeError

DRUM_BANK = 128
INSTRUMENT, KEY_RANGE, VELOCITY_RANGE, SAMPLE = 41, 43, 44, 53  # generators, by their numbers
N_GENERATORS = 61
DEFAULTS = {8: 13_500, 46: -1, 47: -1, 56: 100, 58: -1} | dict.fromkeys(
    (25, 26, 27, 28, 30, 33, 34, 35, 36, 38), -12_000
)
NOT_FOR_PRESETS = (0, 1, 2, 3, 4, 12, 45, 46, 47, 50, 54, 57, 58)
IS_OGG, IS_IN_ROM = 0x10, 0x8000
RECORDS = {
    **{b"phdr": "<20sHHH12x", b"inst": "<20sH", b"shdr": "<20xIIIIIBb2xH"},
    **{b"pbag": "<HH", b"ibag": "<HH", b"pgen": "<Hh", b"igen": "<Hh"},
    **{b"pmod": "<HHhH2x", b"imod": "<HHhH2x"},
}


class Sample(NamedTuple):
    wave: np.ndarray
    loop_start: int
    loop_end: int
    rate: int
    pitch: int
    cents: int  # by which it must be raised


@dataclass(frozen=True)
class _Zone:
    generators: dict[int, int]
    modulators: dict[tuple[int, int, int], int]  # amounts, by source, target and second source

    def covers(self, key: int, velocity: int) -> bool:
        ranges = (self.generators.get(which, 0x7F00) for which in (KEY_RANGE, VELOCITY_RANGE))
        return all(
            both & 0xFF <= value <= both >> 8 & 0xFF
            for both, value in zip(ranges, (key, velocity), strict=True)
        )

    def modulation(self, key: int, velocity: int) -> np.ndarray:
        found = np.zeros(N_GENERATORS)
        for (source, target, second), amount in self.modulators.items():
            if target < N_GENERATORS:
                found[target] += (
                    amount * _source(source, key, velocity) * _source(second, key, velocity)
                )
        return found


class SoundFont:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.sample = lru_cache(64)(self._sample)
        try:
            with open(path, "rb") as file:
                data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
            if data[:4] != b"RIFF" or data[8:12] != b"sfbk":
                raise ValueError("it does not begin as SF2 and SF3 files do")
            self._read(dict(_chunks(data[12:])))
        except OSError as error:
            raise self._refusal(error.strerror or str(error)) from error
        except (KeyError, IndexError, struct.error) as error:
            raise self._refusal("its tables are missing or damaged") from error
        except ValueError as error:
            raise self._refusal(str(error)) from error

    def plays(self, is_drum: bool) -> bool:
        """Whether it has any drum kit, or else any pitched instrument."""
        return any((bank == DRUM_BANK) == is_drum for bank, _ in self._presets)

    def zones(
        self, program: int, is_drum: bool, key: int, velocity: int
    ) -> Iterator[tuple[np.ndarray, Sample]]:
        """The generators and sample of each. A missing program is played by the nearest one."""
        bank = DRUM_BANK if is_drum else 0
        alike = [preset for preset in self._presets if (preset[0] == DRUM_BANK) == is_drum]
        preset = min(
            alike, key=lambda p: (p[1] // 8 != program // 8, abs(p[1] - program), p[0] - bank)
        )
        for outer in self._presets[preset]:
            inners = self._instruments[outer.generators[INSTRUMENT]]
            for inner in inners if outer.covers(key, velocity) else ():
                if inner.covers(key, velocity):
                    values = inner.modulation(key, velocity) + outer.modulation(key, velocity)
                    for which, value in (DEFAULTS | inner.generators).items():
                        values[which] += value
                    for which, value in outer.generators.items():
                        values[which] += value * (which not in NOT_FOR_PRESETS)
                    yield values, self.sample(inner.generators[SAMPLE])

    def _read(self, chunks: dict[bytes, memoryview]) -> None:
        tables = {
            name: list(struct.iter_unpack(row, chunks[name])) for name, row in RECORDS.items()
        }
        self.name = bytes(chunks.get(b"INAM", b"")).partition(b"\0")[0].decode("latin-1").strip()
        self._waves, self._headers = chunks[b"smpl"], tables[b"shdr"][:-1]
        self._instruments = _zones(tables, b"inst", b"i", SAMPLE, len(self._headers))
        presets = _zones(tables, b"phdr", b"p", INSTRUMENT, len(self._instruments))
        numbers = [(bank, program) for _, program, bank, _ in tables[b"phdr"][:-1]]
        self._presets = dict(zip(numbers, presets, strict=True))
        if not any(presets):
            raise ValueError("it has no instruments")

    def _sample(self, index: int) -> Sample:
        start, end, loop_start, loop_end, rate, pitch, cents, kind = self._headers[index]
        width = 1 if kind & IS_OGG else 2
        if kind & IS_IN_ROM or not rate or not start <= end <= len(self._waves) // width:
            raise self._refusal(f"sample {index} is missing or damaged")
        data = self._waves[width * start : width * end]
        if kind & IS_OGG:  # its loop counts from its own start
            try:
                wave = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0][:, 0]
            except soundfile.LibsndfileError as error:
                raise self._refusal(f"sample {index} cannot be decoded") from error
            start = 0
        else:
            wave = np.frombuffer(data, "<i2") / np.float32(1 << 15)
        loop = loop_start - start, loop_end - start
        return Sample(np.ascontiguousarray(wave), *loop, rate, pitch if pitch < 128 else 60, cents)

    def _refusal(self, cause: str) -> NotelakeError:
        return NotelakeError(
            f"{self.path} cannot be used as a SoundFont: {cause}. Give a whole .sf2 or .sf3 file."
        )


def _chunks(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        name, size = struct.unpack("<4sI", data[:8])
        if size > len(data) - 8:
            raise ValueError("it is cut short")
        body, data = data[8 : 8 + size], data[8 + size :]
        yield from _chunks(body[4:]) if name == b"LIST" else [(name, body)]
        data = data[1:] if size % 2 and data[:1] == b"\0" else data  # SF3 writers omit the padding


def _zones(
    tables: dict[bytes, list[tuple]], heads: bytes, prefix: bytes, link: int, n_linked: int
) -> list[list[_Zone]]:
    """Of each preset or instrument. A first zone that links to nothing holds for all the others."""
    bags, generators, modulators = (tables[prefix + name] for name in (b"bag", b"gen", b"mod"))
    found = []
    for head, following in zip(tables[heads], tables[heads][1:], strict=False):
        shared, zones = _Zone({}, {}), []
        for bag in range(head[-1], following[-1]):
            (first, first_mod), (last, last_mod) = bags[bag], bags[bag + 1]
            own = {which: value for which, value in generators[first:last] if which < N_GENERATORS}
            mods = {(a, target, b): n for a, target, n, b in modulators[first_mod:last_mod]}
            zone = _Zone(shared.generators | own, shared.modulators | mods)
            if link in own:
                zone.generators[link] &= 0xFFFF
                if zone.generators[link] >= n_linked:
                    raise IndexError(link)
                zones.append(zone)
            elif bag == head[-1]:
                shared = zone
        found.append(zones)
    return found


def _source(code: int, key: int, velocity: int) -> float:
    """What a modulator reads. Wheels and controllers are at rest."""
    if code & 0xFF not in (2, 3):
        return float(not code & 0xFF)
    value = (velocity if code & 0xFF == 2 else key) / 128
    value = 1 - value if code & 0x100 else value
    concave = [min(-5 / 12 * np.log10(max(1 - x, 1e-3)), 1) for x in (value, 1 - value)]
    value = (value, concave[0], 1 - concave[1], float(value >= 0.5))[code >> 10 & 3]
    return 2 * value - 1 if code & 0x200 else value
