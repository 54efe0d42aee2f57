"""Every measure of a batch: its name, what it means, and which way is better."""

from dataclasses import dataclass
from typing import Literal

CONTINUE, COMPOSE, SONG = TASKS = ("continue", "compose", "song")
PIANO = (CONTINUE, COMPOSE)

# "human": closer to the human performances. "neither": an imported score whose sense is not known.
Better = Literal["higher", "lower", "human", "neither"]


@dataclass(frozen=True)
class Measure:
    name: str  # the key in a sample's `measures`, in CSV and in SQL
    label: str
    unit: str  # "share" is from 0 to 1; empty for a plain score
    better: Better
    meaning: str
    group: str  # a heading under which to show it
    tasks: tuple[str, ...]


def _group(
    group: str, tasks: tuple[str, ...], *rows: tuple[str, str, str, Better, str]
) -> list[Measure]:
    return [Measure(*row, group, tasks) for row in rows]


def _against_prompt(group: str, prefix: str, span: str) -> list[Measure]:
    against = f"{span}, against the prompt's last two bars."
    return _group(
        group,
        (CONTINUE,),
        (
            f"{prefix}_harmony",
            "Harmony kept",
            "share",
            "human",
            f"Pitch classes shared by {against}",
        ),
        (f"{prefix}_density", "Density step", "doublings", "human", f"Notes a second in {against}"),
        (f"{prefix}_velocity", "Velocity step", "velocity", "human", f"Mean velocity of {against}"),
        (f"{prefix}_register", "Register step", "semitones", "human", f"Mean pitch of {against}"),
    )


# fmt: off
_ALL = [
    *_group(
        "The join", (CONTINUE,),
        ("held_notes_kept", "Held notes kept", "share", "higher",
         "Keys that are down at the join, and are neither cut off there nor left stuck."),
        ("pedal_kept", "Pedal kept", "share", "higher",
         "1 if a sustain pedal that is down at the join is neither lifted there nor left stuck."),
        ("join_gap_s", "Gap at the join", "s", "human", "From the join to the first new note."),
    ),
    *_against_prompt("First two bars", "seam", "the first two new bars"),
    *_against_prompt("After the first two bars", "later", "the rest"),
    *_group(
        "Form", (CONTINUE,),
        ("prompt_recall", "Prompt recalled", "share", "human",
         "Five-note figures of the new tune that the prompt has, in any key."),
    ),
    *_group(
        "Form", PIANO,
        ("self_similarity", "Bar self-similarity", "share", "human",
         "How like each bar is to the most similar earlier bar, on average."),
        ("motif_recurrence", "Motif recurrence", "share", "human",
         "Five-note figures of the tune that were heard before, in any key."),
        ("transposed_recurrence", "Transposed recurrence", "share", "human",
         "Five-note figures of the tune that were heard before, but only in another key."),
        ("tension", "Tension", "share", "human", "Roughness and distance from the key, over the bars."),
        ("tension_range", "Tension range", "share", "human",
         "From the calmest tenth of the bars to the tensest."),
        ("cadences", "Cadences", "per 8 bars", "human",
         "Moves from a dominant to the tonic of the local key that land on a bar line."),
    ),
    *_group(
        "Form", (COMPOSE,),
        ("ending", "Ending", "share", "higher",
         "Signs of an ending: tonic in the bass, tonic chord, a long last chord, thinning out."),
    ),
    *_group(
        "Playing", PIANO,
        ("density", "Density", "notes/s", "human", "Notes struck in a second."),
        ("velocity", "Velocity", "velocity", "human", "The mean, from 1 to 127."),
        ("velocity_spread", "Velocity spread", "velocity", "human", "Its standard deviation."),
        ("pedal_share", "Pedal down", "share", "human", "Time under the sustain pedal."),
        ("pedal_changes", "Pedal changes", "per minute", "human", "Presses of the sustain pedal."),
    ),
    *_group(
        "Following the plan", PIANO,
        ("chord_tones", "Chord tones", "share", "higher", "Notes that belong to the planned chord."),
        ("density_error", "Density error", "doublings", "lower",
         "How far a bar's notes a beat are from the plan's, on average."),
        ("register_error", "Register error", "semitones", "lower",
         "How far a bar's mean pitch is from the plan's, on average."),
    ),
    *_group(
        "Memorisation", PIANO,
        ("quoted", "Quotes training data", "share", "lower",
         "1 if the new music quotes a piece that the checkpoint was trained on."),
        ("quoted_share", "Notes quoted", "share", "lower", "New notes that lie in such a quotation."),
    ),
    *_group(
        "Following the score", (SONG,),
        ("rhythm_f1", "Rhythm F1", "share", "higher",
         "Beats heard in the backing against those of the score, within 70 ms."),
        ("key_accuracy", "Key accuracy", "share", "higher",
         "1 if the key heard in the backing is the song's main key."),
        ("chord_f1", "Chord F1", "share", "higher",
         "Pitch classes of the chords heard in the backing against those asked for."),
        ("in_tune", "In tune", "share", "higher", "Sung notes within 50 cents of the melody."),
        ("phoneme_error_rate", "Phoneme error rate", "share", "lower",
         "Whisper's transcription of the vocal against the lyrics. It can pass 1."),
    ),
    *_group(
        "Sound", (SONG,),
        ("enjoyment", "Enjoyment (CE)", "", "higher", "Audiobox's content enjoyment, from 1 to 10."),
        ("usefulness", "Usefulness (CU)", "", "higher", "Audiobox's content usefulness, from 1 to 10."),
        ("complexity", "Complexity (PC)", "", "higher", "Audiobox's production complexity, from 1 to 10."),
        ("quality", "Quality (PQ)", "", "higher", "Audiobox's production quality, from 1 to 10."),
        ("clap", "CLAP similarity", "", "higher", "The cosine between the mix and its style text."),
    ),
    *_group(
        "Time", TASKS,
        ("total_s", "Time to make", "s", "lower", "On the clock. A batched call is shared equally."),
    ),
    *_group(
        "Time", (SONG,),
        ("planning_s", "Planning", "s", "lower", "Reading the score, planning and harmonising."),
        ("singing_s", "Singing", "s", "lower", "Making the vocal."),
        ("backing_s", "Backing", "s", "lower", "Arranging and playing."),
        ("mixing_s", "Mixing", "s", "lower", "Mixing and mastering."),
    ),
]
# fmt: on

MEASURES = {measure.name: measure for measure in _ALL}


def imported(name: str, label: str, source: str, tasks: tuple[str, ...]) -> Measure:
    return Measure(name, label, "", "neither", f"Imported from {source}.", "Imported", tasks)
