"""Telling the user a command's result."""

from typing import Any


def show(result: Any) -> None:
    """The summary is found by the type's name, so that nothing heavy is imported to tell."""
    from . import lake_summaries, music_summaries

    is_list = isinstance(result, list)
    name = f"list[{type(result[0]).__name__}]" if is_list else type(result).__name__
    (lake_summaries.SUMMARIES | music_summaries.SUMMARIES)[name](result)


def count(n: int, thing: str, plural: str = "") -> str:
    return f"{n:,} {thing if n == 1 else plural or thing + 's'}"
