from dataclasses import replace

import numpy as np
import pytest
from lakes import by_path, one, rows
from midi_files import performed_again, piano, random_piece, unrelated, write_folder

from notelake.catalog.families import dedup
from notelake.catalog.grouping import group
from notelake.catalog.links import RELATIVE, certain
from notelake.examples.corpus import altered, excerpt
from notelake.ingest.run import ingest
from notelake.music.piece import Piece, Tracks, columns

SOURCE = random_piece(500, 1500)
KIN = {
    "same_notes": replace(altered(SOURCE, 2), tracks=columns(Tracks, [0], [3], [40])),
    "copy": altered(SOURCE, -3, 1.17),
    "excerpt": altered(excerpt(SOURCE, 100, 30), 4, 1.1),
    "relative": performed_again(SOURCE, 0),
}


def joined(*pieces):
    pitch = np.concatenate([piece.notes.pitch for piece in pieces])
    return Piece(random_piece(int(pitch.sum()), len(pitch)).notes._replace(pitch=pitch))


@pytest.mark.parametrize("kind", KIN)
def test_each_kind_of_link(add, lake, kind):
    add(unrelated(20) | {"source.mid": SOURCE, "kin.mid": KIN[kind]})
    found = dedup(lake)
    assert (found.n_families, found.n_copies) == (21, kind in ("same_notes", "copy"))
    assert rows(lake, "SELECT kind, score > 0.8, is_joined FROM links") == [(kind, True, True)]
    if kind == "excerpt":
        query = "SELECT path, semitones FROM links JOIN files ON piece_id = piece_a"
        assert rows(lake, query) == [("kin.mid", 8)]


def test_a_copy_with_new_rubato_or_new_dynamics_is_still_a_copy(add, lake):
    other = performed_again(SOURCE, 0).notes
    rubato, dynamics = (
        other._replace(velocity=SOURCE.notes.velocity),
        altered(SOURCE, 0, 0.9).notes._replace(velocity=other.velocity),
    )
    add({"source.mid": SOURCE, "rubato.mid": Piece(rubato), "dynamics.mid": Piece(dynamics)})
    assert dedup(lake).n_copies == 2


def test_metadata_joins_unless_notes_only(add, lake):
    add(unrelated(4) | {"metadata.csv": "path,work,recording\n0,w,\n1,w,r\n2,,r\n3,v,"})
    add(unrelated(1, 9) | {"metadata.csv": "path,work\n9,w"}, "elsewhere")
    assert dedup(lake).n_families == 3
    assert rows(lake, "SELECT kind FROM links ORDER BY 1") == [("same_recording",), ("same_work",)]
    assert dedup(lake, notes_only=True).n_families == 5


def test_adding_pieces_gives_the_families_of_a_fresh_lake(add, lake, tmp_path):
    first, second = (
        unrelated(10) | {"e.mid": KIN["excerpt"]},
        unrelated(10, 10) | {"s.mid": SOURCE, "c.mid": KIN["copy"]},
    )
    for name, files in (("first", first), ("second", second)):
        add(files, name)
        dedup(lake)
    ingest(tmp_path / "fresh", write_folder(tmp_path / "all", first | second))
    assert dedup(tmp_path / "fresh").largest_family == 3
    assert rows(lake, "FROM family_rows") == rows(tmp_path / "fresh", "FROM family_rows")
    n_commits = one(lake, "SELECT count(*) FROM history")
    dedup(lake)
    assert one(lake, "SELECT count(*) FROM history") == n_commits


def test_a_stock_figure_makes_no_family(add, lake):
    add({f"{seed}.mid": joined(random_piece(seed), random_piece(999, 40)) for seed in range(150)})
    assert dedup(lake).largest_family == 1


def test_a_much_played_work_is_one_family(add, lake):
    work = random_piece(999, 600)
    add({f"{seed}.mid": joined(random_piece(seed, 600), work) for seed in range(150)})
    assert dedup(lake).n_families == 1


def test_crowds_of_copies_do_not_hide_each_other(add, lake):
    other = joined(excerpt(SOURCE, 0, 100), random_piece(1, 1000))
    add(
        {
            f"{i} {n}.mid": altered(piece, 0, 1 + i / 50)
            for n, piece in enumerate([SOURCE, other])
            for i in range(20)
        }
    )
    found = dedup(lake)
    assert (found.n_families, found.n_copies) == (1, 38)


def test_weak_links_cannot_chain_without_end():
    chain = certain(np.arange(4999), np.arange(1, 5000), RELATIVE)
    assert np.bincount(group(5000, chain._replace(score=chain.score * 0.075))[0]).max() < 600
    assert np.bincount(group(5000, chain._replace(score=chain.score * 0.3))[0]).max() == 5000


def test_tiny_pieces_are_told_apart(add, lake):
    add({f"{n}.mid": piano([(100 * i, 50, 60 + i * n, 64) for i in range(3)]) for n in range(4)})
    dedup(lake)
    assert len(set(by_path(lake, "family_id", "families").values())) == 4


def test_the_demos_planted_duplicates_are_found(example_build):
    families = by_path(example_build / "lake", "family_id", "families")
    assert families["transposed and faster.mid"] == families["Greensleeves 2.mid"]
    assert families["excerpt.mid"] == families["Minuet in G 3.mid"]
    assert families["another performance.mid"] == families["Korobeiniki 1.mid"]
    assert len(set(families.values())) == 10
