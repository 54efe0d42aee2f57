"""The names that people give to sections, and the labels that they stand for."""

import re
import unicodedata

NAMES = {
    "pre-chorus": r"pre ?(chorus|hook|refrain)|build( ?up)?|lift|[导導]歌|[预預前]副歌",
    "post-chorus": r"post ?(chorus|hook)|[后後]副歌",
    "chorus": r"chorus|refrain|hook|副歌",
    "verse": r"verses?|stanza|主歌",
    "bridge": r"bridge|middle (8|eight)|[桥橋]段|[过過]渡",
    "intro": r"intro(duction)?|前奏|引子",
    "outro": r"outro|ending|tag|coda|尾奏|尾[声聲]|[结結]尾",
    "solo": r"(\w+ )?solo|[独獨]奏",
    "break": r"break(down)?",
    "interlude": r"interlude|inst(rumental)?( break)?|insertion|[间間]奏|插段",
}
ORDINAL = r"(\d+(st|nd|rd|th)?|first|second|third|last|final|repeat)"
NUMBER = r"(\d+ ?[a-z]?|[a-d]|i{1,3}|iv|one|two|three|four|[一二三四五])"
PATTERNS = {
    label: re.compile(rf"({ORDINAL} )?({names})( ?{NUMBER})?") for label, names in NAMES.items()
}


def label_of(name: str) -> str | None:
    """`Verse 2`, `PRE_CHORUS:` or `副歌` as one of the song's labels; None for any other text."""
    plain = re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", name).lower()).strip()
    return next((label for label, pattern in PATTERNS.items() if pattern.fullmatch(plain)), None)
