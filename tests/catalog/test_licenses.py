import pytest
from lakes import by_path, one
from midi_files import performed_again, random_piece, unrelated

from notelake.catalog.families import dedup
from notelake.examples.corpus import altered, excerpt

PIECE = random_piece(0, 600)
OPEN, RESEARCH = {"license": "CC0-1.0", "rights": "cleared"}, {"license": "CC-BY-NC-4.0"}
KIN = {
    "same bytes": PIECE,
    "transposed": altered(PIECE, 3, 1.1),
    "excerpt": altered(excerpt(PIECE, 20, 30), -2, 0.9),
}


POLICY = [
    ("CC-BY-4.0", "cleared", "open"),
    ("mit", "cleared", "open"),
    ("CC-BY-4.0", "", "research"),
    ("MIT", "uncleared", "research"),
    ("CC-BY-NC-SA-4.0", "cleared", "research"),
    ("CC-BY-ND-4.0", "cleared", "research"),
    ("LicenseRef-ours", "cleared", "research"),
    ("", "cleared", "unknown"),
    ("", "", "unknown"),
]


def test_the_policy(add, lake):
    table = "".join(f"{i},{license},{rights}\n" for i, (license, rights, _) in enumerate(POLICY))
    add(unrelated(len(POLICY)) | {"metadata.csv": f"path,license,rights\n{table}"})
    tiers = {f"{i}.mid": tier for i, (*_, tier) in enumerate(POLICY)}
    assert by_path(lake, "license_tier", "pieces") == tiers


@pytest.mark.parametrize("kind", KIN)
@pytest.mark.parametrize("terms", [(OPEN, RESEARCH), (RESEARCH, OPEN)])
def test_a_copy_launders_nothing_whichever_comes_first(add, lake, kind, terms):
    add({"a.mid": PIECE}, "first", **terms[0])
    dedup(lake)
    add({"b.mid": KIN[kind]}, "second", **terms[1])
    assert by_path(lake, "license_tier", "pieces") == {"a.mid": "research", "b.mid": "research"}


def test_tiers_have_spread_even_before_the_first_dedup(add, lake):
    add({"a.mid": PIECE}, "first", **OPEN)
    assert one(lake, "SELECT license_tier FROM pieces") == "open"
    add({"b.mid": KIN["transposed"]}, "second", **RESEARCH)
    assert one(lake, "SELECT count(*) FROM files") == 2
    assert not (lake / "family_rows").exists()  # no answer so far could depend on a copy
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
