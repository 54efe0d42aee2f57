"""What each part of a song is made from, and whether the song may be released."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Credit:
    """Something whose data is heard in the song: a voice, a SoundFont, a fitted model."""

    name: str
    license: str  # an SPDX id, or several joined by AND
    license_tier: str  # of what is made with it
    source: str  # who is to be credited
    obligations: tuple[str, ...] = ()  # those that pass to the song
    remark: str = ""
