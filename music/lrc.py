"""Timed lyrics, as karaoke and music players read them."""

from .song import Song, lyric_lines, text_of

PAUSE_S = 4.0  # before a longer silence, the line is taken off the screen


def lrc_text(song: Song) -> str:
    rows, lines = [f"[ti:{song.title.replace(']', ')')}]\n"], lyric_lines(song.syllables)
    starts_s = [song.timeline.seconds(song.melody.start_q[line[0].first_note]) for line in lines]
    for line, start_s, next_s in zip(lines, starts_s, [*starts_s[1:], float("inf")], strict=False):
        end_s = song.timeline.seconds(song.melody.end_q[line[-1].first_note + line[-1].n_notes - 1])
        rows.append(f"{_stamp(start_s)}{text_of(line)}\n")
        rows += [f"{_stamp(end_s)}\n"] * bool(next_s - end_s > PAUSE_S)
    return "".join(rows)


def _stamp(time_s: float) -> str:
    minutes, hundredths = divmod(round(time_s * 100), 6000)
    return f"[{minutes:02}:{hundredths / 100:05.2f}]"
