"""The lake's Delta tables. Users read the views in sql/views; docs/tables.md describes both."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..music.piece import DTYPES, REPAIRS, Keys, Meters, Notes, Pedals, Tempos, Tracks

TEXT, INT, LONG, TIME = pa.string(), pa.int32(), pa.int64(), pa.timestamp("us", "UTC")
LIST_PREFIXES: dict[type, str] = {
    Notes: "note",
    Pedals: "pedal",
    Tracks: "track",
    Tempos: "tempo",
    Meters: "meter",
    Keys: "key",
}
# What a layout, a metadata table or the user says about a file.
DECLARED = (
    *("license", "rights", "credit", "quality_tier", "title", "composer", "performer"),
    *("work_id", "recording_id", "official_split", "rendered_from", "metadata"),
)


def list_columns(kind: type) -> list[str]:
    return [f"{LIST_PREFIXES[kind]}_{name}" for name in kind._fields]


def _lists(kind: type) -> dict[str, pa.DataType]:
    elements = (pa.from_numpy_dtype(np.dtype(dtype)) for dtype in DTYPES[kind])
    types = (pa.list_(pa.field("element", element, nullable=False)) for element in elements)
    return dict(zip(list_columns(kind), types, strict=True))


def _texts(*names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names, TEXT)


def _typed(kind: pa.DataType, names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), kind)


# As music.label_files.Label has them.
LABELS = pa.list_(
    pa.struct({"start_s": pa.float64(), "end_s": pa.float64(), "text": TEXT, "value": pa.float32()})
)
# Only lead sheets have these.
SHEET_COLUMNS = {
    **dict.fromkeys(("beat_time_us", "chord_start_us", "chord_end_us"), pa.list_(LONG)),
    "beat_is_downbeat": pa.list_(pa.bool_()),
    "chord_label": pa.list_(TEXT),
}
MUSIC_COLUMNS = {
    **_texts("meter", "main_key", "beats_source", "chords_source", "keys_source", "phrases_source"),
    **_typed(pa.bool_(), "is_piano is_performed is_compound has_returning_theme"),
    **_typed(pa.float32(), "tempo tempo_confidence meter_confidence main_key_confidence"),
    **_typed(pa.float32(), "piano_confidence performed_confidence"),
    **_typed(pa.list_(TEXT), "chord_label key_name"),
    **_typed(pa.list_(pa.bool_()), "beat_is_downbeat bar_starts_phrase"),
    **_typed(
        pa.list_(pa.float64()),
        "beat_time_s chord_start_s chord_end_s key_start_s key_end_s bar_start_s bar_end_s",
    ),
    **_typed(
        pa.list_(pa.float32()),
        "beat_confidence beat_downbeat_confidence chord_confidence key_confidence bar_confidence "
        "bar_tempo bar_density bar_register bar_spread bar_dynamics bar_pedal bar_tension "
        "bar_phrase_confidence bar_role_confidence bar_relation_confidence",
    ),
    **_typed(
        pa.list_(INT),
        "bar_n_beats bar_key bar_first_chord bar_second_chord bar_role bar_motif bar_relation "
        "bar_earlier_bar bar_semitones",
    ),
}
# In the order of their commits: a table comes after those that it makes visible.
_COLUMNS: dict[str, dict[str, pa.DataType]] = {
    # One row per distinct run of bytes, refused ones too: a later parser may read them.
    "contents": {
        **_texts("piece_id", "sha256", "kind", "reason", "lyrics", "copyright"),
        **dict.fromkeys(("parser_version", "n_notes", "n_pedal_events", "n_tracks"), INT),
        "seconds": pa.float64(),
        "is_solo_piano": pa.bool_(),
        "ticks_per_quarter": INT,
        **dict.fromkeys(REPAIRS, INT),
        **{name: type for kind in LIST_PREFIXES for name, type in _lists(kind).items()},
        "track_name": pa.list_(TEXT),
        **SHEET_COLUMNS,
        "notes_hash": LONG,
        "n_texture_shingles": INT,
        "n_melody_shingles": INT,
        **dict.fromkeys(("minhash", "section_minhash", "trace", "original"), pa.binary()),
        "audio_print": pa.binary(),
    },
    "sidecar_log": {
        **_texts("corpus", "path", "role", "piece_id", "sha256", "run_id"),
        "bytes": pa.binary(),
        "items": LABELS,
        "size_bytes": LONG,
        "recorded_at": TIME,
    },
    # A file gets a further revision whenever what is declared about it changes.
    "file_log": {
        **_texts("corpus", "path", "sha256", "piece_id", "reason", *DECLARED),
        **_texts("source", "layout", "run_id", "correction"),
        "size_bytes": LONG,
        "parser_version": INT,
        "file_id": LONG,  # from the corpus, path and SHA-256, and far quicker to join on
        "revision": INT,
        "recorded_at": TIME,
    },
    # What was worked out about a recording, a row for each kind of label. The latest counts.
    "analysis_log": {
        **_texts("piece_id", "sha256", "kind", "source", "inputs"),
        "items": LABELS,
        "recorded_at": TIME,
    },
    # The analysis of a piece's notes, as features.analysis.stored lays it out. The latest counts.
    "music_log": {
        **_texts("piece_id", "sha256", "inputs", "analyzer_id"),
        "recorded_at": TIME,
        **MUSIC_COLUMNS,
    },
    "link_rows": {
        **_texts("piece_a", "piece_b", "kind"),
        "score": pa.float32(),
        "semitones": pa.int8(),
        "is_joined": pa.bool_(),
    },
    "family_rows": _texts("piece_id", "family_id", "copy_set_id", "rights_group_id"),
    "overrule_log": {
        **_texts("piece_a", "piece_b", "reason"),
        "is_related": pa.bool_(),
        "recorded_at": TIME,
    },
    "block_log": {
        **_texts("piece_id", "corpus", "reason"),
        "is_whole_family": pa.bool_(),
        "is_purged": pa.bool_(),
        "recorded_at": TIME,
    },
    "split_log": {
        **_texts("name", "piece_id", "part", "reason", "settings"),
        "version": INT,
        "recorded_at": TIME,
    },
    # A row without an id says that what was at its location has been deleted.
    "artifact_log": {
        **_texts("artifact_id", "kind", "location", "license_tier", "split_name", "provenance"),
        "split_version": INT,
        "parent_ids": pa.list_(TEXT),
        "piece_ids": pa.list_(TEXT),
        "recorded_at": TIME,
    },
    # Every job of a batch folder, each time that the folder changes. The latest counts.
    "generation_log": {
        **_texts("batch", "version", "sample_id", "artifact_id", "location", "system", "task"),
        **_texts("item", "title", "cut", "prompt_piece_id", "checkpoint_id", "license_tier"),
        "shards_ids": pa.list_(TEXT),
        "seed": LONG,
        "seconds": pa.float64(),
        **_texts("options", "error"),
        "measures": pa.list_(pa.struct({"measure": TEXT, "value": pa.float64(), "reason": TEXT})),
        "recorded_at": TIME,
    },
}
SCHEMAS = {table: pa.schema(columns) for table, columns in _COLUMNS.items()}
BATCH_COLUMNS = [name for kind in (Notes, Pedals, Tracks) for name in list_columns(kind)]


def parquet_options(table: str) -> dict[str, Any]:
    if table != "contents":
        return {"compression": "lz4", "dictionary_pagesize_limit": 1 << 16}
    # Chosen by measuring: delta-packed numbers gain little from compression, and hashes nothing.
    return {
        "use_dictionary": False,
        "column_encoding": {
            f"{name}.list.element": "DELTA_BINARY_PACKED" for name in BATCH_COLUMNS
        },
        "compression": {"original": "lz4", "lyrics": "lz4"},
        "write_statistics": ["piece_id"],
        "write_batch_size": 16_384,
        "store_schema": False,
    }
