"""Commands that harmonise and sing."""

from typing import Annotated

import typer
from typer import Argument, Option

from .summaries import show

app = typer.Typer()

Chords = Annotated[
    str | None,
    Option(
        metavar="FILE|BARS",
        help='Your chords, whole or partial: "| C | Am7 F/A |", or a timed file.',
    ),
]
Track = Annotated[
    str | None, Option(metavar="NAME|NUMBER", help="The melody's track or part.  [default: found]")
]
KeepBars = Annotated[
    bool, Option("--keep-bars", help="Trust a MIDI file's bar lines, even if its notes disagree.")
]
Reharmonize = Annotated[bool, Option("--reharmonize", help="Ignore the score's chord symbols.")]
COMPOSING = "For a composed melody: "
HARMONIZER_HELP = "default, open (public-domain data only), or a folder from fit-harmonizer."


@app.command()
def song(
    out: Annotated[str, Option(metavar="DIR", help="The song's folder.")],
    score: Annotated[
        str | None,
        Argument(
            metavar="[SCORE]",
            help="MIDI or MusicXML. Leave it out to start from --lyrics or --vocal, or to go on with DIR.",
        ),
    ] = None,
    lyrics: Annotated[
        str | None,
        Option(metavar="FILE", help="English, Mandarin or kana.  [default: the score's]"),
    ] = None,
    style: Annotated[
        list[str] | None,
        Option(
            metavar="TEXT", help='"warm piano ballad", or for one kind of section "chorus: rock".'
        ),
    ] = None,
    style_file: Annotated[
        str | None, Option(metavar="FILE", help="A style of your own for the band, in TOML.")
    ] = None,
    chords: Chords = None,
    key: Annotated[
        str | None,
        Option(metavar="NAME", help="The key to sing in: Eb, F#m.  [default: as written]"),
    ] = None,
    transpose: Annotated[
        int | None, Option(metavar="SEMITONES", help="Move melody and chords.")
    ] = None,
    tempo: Annotated[float | None, Option(metavar="BPM", help="[default: as written]")] = None,
    intro_bars: Annotated[
        int | None, Option(metavar="N", help="[default: 4, or the score's own if longer]")
    ] = None,
    voice: Annotated[
        str | None,
        Option(metavar="female|male|RUN", help="RUN is a trained voice.  [default: by range]"),
    ] = None,
    octave: Annotated[
        int | None, Option(metavar="N", help="Sing so many octaves higher.  [default: by range]")
    ] = None,
    vocal: Annotated[
        str | None,
        Option(metavar="FILE", help="Your own take: sung to the score, to the backing, or alone."),
    ] = None,
    vocal_start: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Where in the song the take starts.  [default: found]"),
    ] = None,
    bpm: Annotated[
        float | None,
        Option(metavar="N", help="Without a score: the tempo of the take.  [default: found]"),
    ] = None,
    backing: Annotated[
        str | None, Option(metavar="NAME", help="band, piano or sag.  [default: band]")
    ] = None,
    checkpoint: Annotated[
        str | None, Option(metavar="RUN", help="The trained model of a neural backing.")
    ] = None,
    retake: Annotated[
        list[str] | None,
        Option(metavar="SECTION", help='Have sag play only this anew: 3, chorus or "chorus 2".'),
    ] = None,
    soundfont: Annotated[
        str | None, Option(metavar="FILE", help="Play the band through this .sf2 or .sf3.")
    ] = None,
    harmonizer: Annotated[str | None, Option(metavar="NAME|DIR", help=HARMONIZER_HELP)] = None,
    reharmonize: Reharmonize = False,
    track: Track = None,
    keep_bars: KeepBars = False,
    meter: Annotated[
        str | None, Option(metavar="4/4|3/4", help=f"{COMPOSING}its bars.  [default: 4/4]")
    ] = None,
    emotion: Annotated[
        str | None,
        Option(metavar="NAME", help=f"{COMPOSING}positive, neutral or negative.  [default: found]"),
    ] = None,
    attributes: Annotated[
        list[str] | None,
        Option(
            "--attribute", metavar="TEXT", help=f'{COMPOSING}"range=high", "chorus: density=3".'
        ),
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="SCORE", help=f"{COMPOSING}a song to be like, in its statistics."),
    ] = None,
    composer: Annotated[
        str | None,
        Option(metavar="RUN", help=f"{COMPOSING}a trained model.  [default: the starter]"),
    ] = None,
    recompose: Annotated[
        bool, Option("--recompose", help="Replace the composed melody. Give another --seed too.")
    ] = False,
    seed: Annotated[
        int | None, Option(metavar="N", help="The same seed gives the same song.  [default: 0]")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Start the folder anew. Edited files are set aside.")
    ] = False,
) -> None:
    """Turn lyrics, with or without a melody, into a sung song. Edit its files, and run again."""
    options = locals() | {
        "style": "; ".join(style) if style else None,
        "attributes": "; ".join(attributes) if attributes else None,
        "reharmonize": reharmonize or None,
        "keep_bars": keep_bars or None,
    }
    from ..inference.song.pipeline import make_song

    show(make_song(**options))


@app.command()
def harmonize(
    score: Annotated[str, Argument(metavar="SCORE", help="MIDI or MusicXML.")],
    out: Annotated[
        str, Option(metavar="CHORDS.lab", help="Start, end and Harte label, on the score's clock.")
    ],
    chords: Chords = None,
    key: Annotated[
        str | None, Option(metavar="NAME", help="The key that the melody is in.  [default: found]")
    ] = None,
    harmonizer: Annotated[str, Option(metavar="NAME|DIR", help=HARMONIZER_HELP)] = "default",
    reharmonize: Reharmonize = False,
    track: Track = None,
    keep_bars: KeepBars = False,
) -> None:
    """Find chords for a melody."""
    options = locals().copy()
    from ..inference.song.harmonize_score import harmonize_score

    show(harmonize_score(**options))
