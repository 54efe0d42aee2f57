"""Whether lyrics are sad, glad or neither, by counting words from two short model-written lists."""

import re

from .lead import EMOTIONS

NEGATIVE = re.compile(
    r"\b(?:ach(?:e|ing)|afraid|alone|bitter|blame|blues?|broken?|cold|cr(?:y|ie)|dark|dead|death|d(?:ie|ying)"
    r"|empty|farewell|fears?|gone|goodbye|grave|grie[fv]e?|hate|hurt|lone(?:ly|some|liness)|los[et]"
    r"|miser(?:y|able)|miss|pain|regret|sad(?:ness|ly)?|sigh|sorrow|sorry|tear|trouble|weary|weep"
    r"|worr(?:y|ie)|wrong)(?:s|e?d|ing|in)?\b"
    r"|[泪淚哭痛伤傷悲愁恨怨苦碎悔]|寂寞|孤[单單独獨]|[离離][开開别別]|分手|失去|[难難][过過受]|[遗遺]憾|[绝絕]望"
    r"|[无無]奈|冰冷|再[见見]|疲[惫憊]"
)
POSITIVE = re.compile(
    r"\b(?:beautiful|bless|bright|celebrate|cheer|danc(?:e|ing)|delight|free|fun|glad|glory|golden"
    r"|happ(?:y|iness)|heaven|hope|joy(?:ful)?|kiss|laugh|lovely|lucky|merry|paradise|peace|shin(?:e|ing)"
    r"|sing|smil(?:e|ing)|sun(?:ny|shine)?|sweet(?:heart)?|together|warm|wonderful)(?:s|e?d|es|ing|in)?\b"
    r"|[笑甜暖喜欢歡]|幸福|快[乐樂]|[开開]心|[阳陽]光|美[丽麗好]|希望|自由|[灿燦][烂爛]|[拥擁]抱|浪漫|祝福|可[爱愛]"
    r"|[飞飛][翔扬揚]|[梦夢]想"
)
CLEAR_LEAD = 1.5  # times as many different words of one list as of the other


def emotion_of(lyrics: str, clear_lead: float = CLEAR_LEAD) -> int:
    n_sad, n_glad = (len(set(words.findall(lyrics.lower()))) + 1 for words in (NEGATIVE, POSITIVE))
    is_sad, is_glad = n_sad > clear_lead * n_glad, n_glad > clear_lead * n_sad
    return EMOTIONS.index("negative" if is_sad else "positive" if is_glad else "neutral")
