"""The mixing desk: how loud, where and how wet each General MIDI instrument is."""

from typing import NamedTuple


class Strip(NamedTuple):
    level_db: float  # of one note at velocity 100
    pan: float  # from -1 (left) to 1
    reverb: float  # the share that is sent to the room
    low_cut_hz: float


# By program; each holds until the next.
PROGRAMS = {
    0: Strip(-2, -0.1, 0.17, 50),  # pianos
    4: Strip(-3, -0.15, 0.2, 80),  # electric pianos
    8: Strip(-1, 0.3, 0.4, 150),  # mallets
    16: Strip(-12, -0.35, 0.25, 120),  # organs
    24: Strip(-3, 0.3, 0.2, 70),  # nylon guitar
    25: Strip(-6, 0.45, 0.18, 90),  # steel guitar
    26: Strip(-5, -0.45, 0.25, 110),  # clean electric guitars
    29: Strip(-6, 0.7, 0.15, 90),  # overdriven guitars
    32: Strip(7.5, 0, 0, 28),  # basses
    40: Strip(-2, 0.2, 0.4, 60),  # solo strings
    45: Strip(-4, 0.35, 0.45, 70),  # pizzicato
    46: Strip(-2, -0.35, 0.4, 60),  # harp, timpani
    48: Strip(-12, 0.05, 0.55, 50),  # ensembles, choirs
    56: Strip(-3, -0.2, 0.3, 100),  # solo brass
    61: Strip(-7, -0.3, 0.3, 100),  # brass sections
    64: Strip(-2, 0.2, 0.35, 100),  # reeds, pipes
    80: Strip(-3, 0.2, 0.35, 110),  # synth leads
    88: Strip(-10, 0, 0.5, 110),  # pads, effects
    104: Strip(-6, -0.4, 0.25, 100),  # folk instruments, and the rest
}
OTHER_DRUM = Strip(-10, 0.25, 0.2, 60)
DRUMS = {
    key: strip
    for keys, strip in (
        ((35, 36), Strip(5, 0, 0.02, 30)),  # kicks
        ((37,), Strip(-7, 0.05, 0.3, 120)),  # rim
        ((38, 40), Strip(-1, 0, 0.25, 90)),  # snares
        ((39,), Strip(-6, -0.05, 0.35, 200)),  # clap
        ((41, 43), Strip(0, -0.3, 0.25, 45)),  # toms
        ((45, 47), Strip(-1, -0.05, 0.25, 55)),
        ((48, 50), Strip(-2, 0.25, 0.25, 70)),
        ((42, 44), Strip(-16, 0.25, 0.08, 200)),  # hi-hats
        ((46,), Strip(-14, 0.25, 0.1, 200)),
        ((49, 52, 55, 57), Strip(-10, -0.3, 0.2, 200)),  # crashes
        ((51, 53, 59), Strip(-17, -0.3, 0.12, 200)),  # rides
        ((54,), Strip(-16, -0.4, 0.2, 300)),  # tambourine
        ((69, 70, 82), Strip(-17, -0.3, 0.15, 300)),  # shakers
    )
    for key in keys
}


def strip(program: int, is_drum: bool, key: int) -> Strip:
    if is_drum:
        return DRUMS.get(key, OTHER_DRUM)
    return PROGRAMS[max(first for first in PROGRAMS if first <= program)]
