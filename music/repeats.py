"""The order in which written bars are played: repeats, endings, jumps and further verses."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

MAX_TURNS = 32
MIN_VERSE_BARS = 4  # fewer bars of unsung words are alternatives, not another verse


@dataclass
class Signs:
    """What a written bar says about the order."""

    opens_repeat: bool = False
    n_plays: int = 0  # of the repeat that closes here
    endings: tuple[int, ...] = ()
    has_segno: bool = False
    opens_coda: bool = False
    leaves_for_coda: bool = False
    is_fine: bool = False
    jumps_to: str = ""  # "capo" or "segno"
    n_verses: int = 0


@dataclass
class _Passage:
    body: list[int] = field(default_factory=list)
    endings: list[list[int]] = field(default_factory=list)
    n_turns: int = 1


def playing_order(bars: list[Signs]) -> list[tuple[int, int]]:
    """Each bar played, and which verse is due there, from 1.

    Sheets often print more verses than their repeats ask for. Those are sung too.
    """
    passages, n_rounds = _passages(bars), 1
    for _ in range(MAX_TURNS):
        order = _with_jump(bars, passages) * n_rounds
        visits = Counter(order)
        unsung = {i for p in passages for i in p.body if bars[i].n_verses > visits[i] > 0}
        if len(unsung) < MIN_VERSE_BARS:
            break
        lacking = [p for p in passages if p.n_turns > 1 and unsung & set(p.body)]
        if len(unsung.difference(*(p.body for p in lacking))) >= MIN_VERSE_BARS:
            n_rounds += 1
        else:
            for passage in lacking:
                passage.n_turns += 1

    played, visits, verse = [], Counter[int](), 1
    for bar in _with_jump(bars, passages) * n_rounds:
        visits[bar] += 1
        verse = verse if bars[bar].endings else visits[bar]
        played.append((bar, verse))
    return played


def _passages(bars: list[Signs]) -> list[_Passage]:
    passages = [_Passage()]
    for endings, run in groupby(range(len(bars)), lambda i: bars[i].endings):
        for n, i in enumerate(run):
            passage = passages[-1]
            is_closed = passage.n_turns > 1 or passage.endings
            if endings:
                if n == 0:
                    passage.endings.append([])
                passage.endings[-1].append(i)
                # An ending that goes back is followed by one more turn, bracketed or not.
                passage.n_turns = max(passage.n_turns, max(endings) + bool(bars[i].n_plays))
            elif is_closed or (bars[i].opens_repeat and passage.body):
                passages.append(passage := _Passage([i]))
            else:
                passage.body.append(i)
            passage.n_turns = min(MAX_TURNS, max(passage.n_turns, bars[i].n_plays))
    return passages


def _unfolded(bars: list[Signs], passages: list[_Passage], with_repeats: bool) -> list[int]:
    order = []
    for passage in passages:
        returning, final = passage.endings, []
        if returning and (len(returning) > 1 or not any(bars[i].n_plays for i in returning[0])):
            *returning, final = returning
        for turn in range(1, passage.n_turns if with_repeats else 0):
            named = [ending for ending in returning if turn in bars[ending[0]].endings]
            order += passage.body + (named or returning or [[]])[-1]
        order += passage.body + final
    return order


def _with_jump(bars: list[Signs], passages: list[_Passage]) -> list[int]:
    """After a da capo or dal segno, repeats are not taken until the coda."""
    order = _unfolded(bars, passages, True)
    jumps = [n for n, i in enumerate(order) if bars[i].jumps_to]
    if not jumps:
        return order
    jump = order[jumps[0]]
    cut = max(n for n in jumps if order[n] == jump) + 1
    segnos = [i for i in range(jump + 1) if bars[i].has_segno and bars[jump].jumps_to == "segno"]
    coda = next((i for i in range(jump + 1, len(bars)) if bars[i].opens_coda), jump + 1)
    again = []
    for i in _unfolded(bars, passages, False):
        if i >= (segnos or [0])[0]:
            again.append(i)
            if bars[i].is_fine:
                break
            if bars[i].leaves_for_coda and i <= jump:
                again += [later for later in order[cut:] if later >= coda]
                break
    return order[:cut] + again
