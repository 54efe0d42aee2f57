"""Which extra brings each optional library, and what to say when one is missing."""

from importlib.util import find_spec

from .errors import NotelakeError

LIBRARIES = {
    "models": ("torch", "tensorboardX", "mir_eval"),
    "song": (
        *("lameenc", "opencc", "piper_tts", "pretty_midi"),
        *("pyphen", "pypinyin", "scipy", "swift_f0"),
    ),
    "measures": ("janome", "transformers"),
    "audio": ("demucs", "diffusers"),
    "cluster": ("dask", "distributed"),
}


def require(*extras: str) -> None:
    """For work that needs several, so that one message names them all before anything is done."""
    missing = [extra for extra in extras if not all(map(find_spec, LIBRARIES[extra]))]
    if missing:
        raise NotelakeError(_advice(missing))


def advice_for(error: ModuleNotFoundError) -> str | None:
    """None if no extra brings that module."""
    library = (error.name or "").partition(".")[0]
    extras = [extra for extra, libraries in LIBRARIES.items() if library in libraries]
    return _advice(extras) if extras else None


def _advice(extras: list[str]) -> str:
    named = f"the extra{'s' * (len(extras) > 1)} {' and '.join(extras)}"
    return f'This needs {named}. Run: pip install "notelake[{",".join(extras)}]"'
