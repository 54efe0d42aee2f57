import pytest
from lakes import by_path, one
from midi_files import performed_again, random_piece

from notelake.catalog.families import dedup
from notelake.examples.corpus import altered, excerpt

PIECE = random_piece(0, 600)
OPEN, RESEARCH = {"license": "CC0-1.0", "rights": "cleared"}, {"license": "CC-BY-NC-4.0"}
KIN = {
    "same bytes": PIECE,
    "transposed": altered(PIECE, 3, 1.1),
    "excerpt": altered(excerpt(PIECE, 20, 30), -2, 0.9),
}


@pytest.mark.parametrize(
    ("license", "rights", "tier"),
    [
        ("CC-BY-4.0", "cleared", "open"),
        ("mit", "cleared", "open"),
        ("CC-BY-4.0", None, "research"),
        ("MIT", "uncleared", "research"),
        ("CC-BY-NC-SA-4.0", "cleared", "research"),
        ("CC-BY-ND-4.0", "cleared", "research"),
        ("LicenseRef-ours", "cleared", "research"),
        (None, "cleared", "unknown"),
        (None, None, "unknown"),
    ],
)
def test_the_policy(add, lake, license, rights, tier):
    add({"a.mid": PIECE}, license=license, rights=rights)
    assert one(lake, "SELECT license_tier FROM pieces") == tier


@pytest.mark.parametrize("kind", KIN)
@pytest.mark.parametrize("terms", [(OPEN, RESEARCH), (RESEARCH, OPEN)])
def test_a_copy_launders_nothing_whichever_comes_first(add, lake, kind, terms):
    add({"a.mid": PIECE}, "first", **terms[0])
    dedup(lake)
    add({"b.mid": KIN[kind]}, "second", **terms[1])
    assert by_path(lake, "license_tier", "pieces") == {"a.mid": "research", "b.mid": "research"}


def test_undeclared_copies_and_other_performances_change_nothing(add, lake):
    add({"a.mid": PIECE}, "declared", **OPEN)
    add({f"{kind}.mid": piece for kind, piece in KIN.items()}, "undeclared")
    add({"again.mid": performed_again(PIECE, 0)}, "other", **RESEARCH)
    assert dedup(lake).n_families == 1
    assert by_path(lake, "license_tier", "pieces")["a.mid"] == "open"


def test_an_open_excerpt_does_not_free_its_source(add, lake):
    add({"part.mid": KIN["excerpt"]}, "declared", **OPEN)
    add({"whole.mid": PIECE}, "undeclared")
    dedup(lake)
    assert by_path(lake, "license_tier", "pieces") == {"part.mid": "open", "whole.mid": "unknown"}


def test_a_source_that_comes_late_restricts_every_one_of_its_excerpts(add, lake):
    whole = random_piece(1, 2400)
    parts = {f"{i}.mid": altered(excerpt(whole, 18 * i, 16), 1, 1.1) for i in range(30)}
    add(parts | {"other performance.mid": performed_again(whole, 0)}, "parts", **OPEN)
    assert dedup(lake).n_families == 1
    add({"whole.mid": whole}, "whole", **RESEARCH)
    tiers = by_path(lake, "license_tier", "pieces")
    assert [path for path in tiers if tiers[path] == "open"] == ["other performance.mid"]
