import pytest
from lakes import by_path, one, rows
from midi_files import performed_again, random_piece, unrelated

from notelake.catalog.splits import split
from notelake.examples.corpus import altered
from notelake.features.shard_writer import write_shards
from notelake.support.errors import NotelakeError

LEAKS = (
    "SELECT count(*) FROM (SELECT 1 FROM splits JOIN families USING (piece_id) WHERE part != 'excluded' "
    "GROUP BY family_id HAVING count(DISTINCT part) > 1)"
)


def parts(lake):
    return by_path(lake, "part", "splits")


def test_families_stay_together_and_each_corpus_is_balanced(add, lake):
    add(
        unrelated(60) | {f"again {i}.mid": performed_again(random_piece(i), i) for i in range(60)},
        "short",
    )
    add({f"long {i}.mid": random_piece(i, 900) for i in range(100, 140)}, "long")
    split(lake, ratios=(60, 20, 20))
    found = parts(lake)
    assert all(found[f"{i}.mid"] == found[f"again {i}.mid"] for i in range(60))
    query = (
        "SELECT part, sum(seconds) / sum(sum(seconds)) OVER (PARTITION BY corpus) "
        "FROM splits JOIN pieces USING (piece_id) GROUP BY corpus, part"
    )
    assert all(
        abs(share - (0.6 if part == "train" else 0.2)) < 0.04 for part, share in rows(lake, query)
    )


def test_only_the_best_copy_is_kept(add, lake):
    table = "path,quality\nplain.mid,bronze\nbest.mid,gold"
    add(
        unrelated(3)
        | {
            "plain.mid": random_piece(9),
            "best.mid": altered(random_piece(9), 1, 1.1),
            "metadata.csv": table,
        }
    )
    assert split(lake).excluded == {"copy": 1}
    assert parts(lake)["plain.mid"] == "excluded"


@pytest.mark.parametrize(
    ("n", "ratios", "expected"),
    [
        (1, None, [1, 0, 0]),
        (3, None, [1, 1, 1]),
        (5, (1, 0, 0), [5, 0, 0]),
        (5, (0, 0, 1), [0, 0, 5]),
    ],
)
def test_small_lakes_and_empty_parts(add, lake, n, ratios, expected):
    add(unrelated(n))
    assert list(split(lake, ratios=ratios).n_pieces.values()) == expected


def test_the_seed_decides_and_a_rerun_adds_no_version(add, lake):
    add(unrelated(40))
    for name, seed in (("a", 1), ("b", 1), ("c", 2), ("a", None)):
        assert split(lake, name, seed=seed).version == 1
    a, b, c = (
        rows(lake, f"SELECT piece_id, part FROM splits WHERE name = '{name}'") for name in "abc"
    )
    assert a == b != c


def test_official_parts_hold_and_the_later_part_wins(add, lake):
    table = "path,split\n0,test\n1,validation\n2,train\nagain 0,train\nagain 1,train\nagain 2,validation"
    again = {f"again {i}.mid": performed_again(random_piece(i), i) for i in range(3)}
    add(
        unrelated(3) | again | {"copy.mid": altered(random_piece(0), 2, 1.2), "metadata.csv": table}
    )
    assert split(lake).excluded == {"related to validation": 2, "related to test": 1, "copy": 1}
    assert {path: part for path, part in parts(lake).items() if part != "excluded"} == {
        "0.mid": "test",
        "1.mid": "validation",
        "again 2.mid": "validation",
    }


def test_growth_changes_an_assignment_only_to_excluded(add, lake):
    add(unrelated(40))
    split(lake, ratios=(50, 25, 25))
    before = parts(lake)
    in_train, in_test = (next(p for p in before if before[p] == part) for part in ("train", "test"))
    bridge = {"new.mid": performed_again(random_piece(int(in_train[:-4])), 0)}
    table = "path,work\nnew.mid,x:1\nold.mid,x:1"
    add(
        unrelated(40, 40)
        | bridge
        | {"old.mid": random_piece(int(in_test[:-4])), "metadata.csv": table},
        "more",
    )
    grown = split(lake)
    after = parts(lake)
    assert {path: after[path] for path in before if after[path] != before[path]} == {
        in_train: "excluded"
    }
    assert (grown.version, after["new.mid"], one(lake, LEAKS)) == (2, "test", 0)
    assert grown.n_pieces["test"] == pytest.approx(20, abs=2)
    assert (
        dict(
            rows(
                lake,
                "SELECT path, part FROM split_history JOIN files USING (piece_id) WHERE version = 1",
            )
        ).items()
        >= before.items()
    )


def test_filters(add, lake):
    add(unrelated(5), "free", license="CC0-1.0", rights="cleared")
    add(unrelated(4, 10), "closed", license="CC-BY-NC-4.0")
    add(unrelated(3, 20), "silent")
    tiers = [split(lake, str(limit), max_tier=limit) for limit in ("open", "research", None)]
    assert [(s.license_tier, sum(s.n_pieces.values())) for s in tiers] == [
        ("open", 5),
        ("research", 9),
        ("unknown", 12),
    ]
    assert split(lake, "some", where="corpus = 'closed' AND n_notes > 9 -- mine").excluded == {
        "condition": 8
    }
    with pytest.raises(NotelakeError, match=r"No piece is left.*notelake analyze"):
        split(lake, "none", where="is_minor")
    with pytest.raises(NotelakeError, match="No file names its composer"):
        split(lake, "nobody", by="composer")
    with pytest.raises(NotelakeError, match="one read-only query"):
        split(lake, "odd", where="true); DROP VIEW files; SELECT (1")


@pytest.mark.parametrize("by", ["composer", "performer"])
def test_by_person_however_the_name_is_written(add, lake, by):
    spellings = ["Frédéric N{}é", '"N{}e, F."', "n{}e"]
    add(
        unrelated(30)
        | {
            "metadata.csv": f"path,{by}\n"
            + "\n".join(f"{i}," + spellings[i // 10].format(i % 10) for i in range(30))
        }
    )
    split(lake, ratios=(40, 30, 30), by=by)
    found = parts(lake)
    assert all(found[f"{i}.mid"] == found[f"{i % 10}.mid"] for i in range(30))
    assert len(set(found.values())) == 3


def test_a_split_with_shards_is_not_drawn_again(add, lake):
    add(unrelated(10))
    split(lake)
    assert split(lake, ratios=(40, 30, 30)).n_pieces["test"] == 3
    write_shards(lake)
    with pytest.raises(NotelakeError, match="another --name"):
        split(lake, seed=5)


def test_the_real_corpora_split_evenly_without_a_leak(real_build):
    lake = real_build / "lake"
    assert one(lake, LEAKS) == 0
    works = "SELECT count(DISTINCT part) AS n FROM files JOIN splits USING (piece_id)"
    works += " WHERE part != 'excluded' GROUP BY work_id"
    assert one(lake, f"SELECT max(n) FROM ({works})") == 1
    hours = dict(
        rows(lake, "SELECT part, sum(seconds) FROM splits JOIN pieces USING (piece_id) GROUP BY 1")
    )
    assert hours["test"] / hours["train"] == pytest.approx(5 / 90, rel=0.05)
