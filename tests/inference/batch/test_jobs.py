"""Tables of jobs, and how jobs get their systems, items and ids."""

import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from notelake.inference.batch.checkpoints import Checkpoints
from notelake.inference.batch.gathering import Settings, check, crossed
from notelake.inference.batch.jobs import Job, read_jobs
from notelake.inference.batch.naming import contents_reader, with_ids, with_items, with_systems
from notelake.inference.piano.player import STARTER, load_player
from notelake.support.errors import NotelakeError


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.mid").write_bytes(b"a")

    def write(text, name="jobs.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def named(table, **settings):
    contents = contents_reader()
    jobs = with_systems(crossed(read_jobs(table)[0], Settings(**settings)))
    return with_ids(with_items(jobs, contents), contents, lambda job: "")


def test_every_kind_of_table_gives_the_same_jobs(table, tmp_path):
    rows = [["task", "prompt", "at", "bars", "top_p"], ["continue", "in/a.mid", 75.5, None, 0.9]]
    rows.append(["compose", None, None, 16, None])
    book = openpyxl.Workbook()
    for row in [["My jobs"], [], *rows]:
        book.active.append(row)
    book.save(tmp_path / "jobs.xlsx")
    lines = "\n".join(json.dumps(dict(zip(rows[0], row, strict=True))) for row in rows[1:])
    typed = (
        "Task;Prompt;At (s);--bars;Top-P\nContinue;in\\a.mid;1:15,5;;0,9\n;;;;\ncompose;-;;16.0;\n"
    )
    for path in (tmp_path / "jobs.xlsx", table(lines, "jobs.jsonl"), table(typed)):
        jobs, notices = read_jobs(path)
        assert not notices and [(job.task, job.options) for job in jobs] == [
            ("continue", {"prompt": tmp_path / "in/a.mid", "at": 75.5, "top_p": 0.9}),
            ("compose", {"bars": 16}),
        ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prompt\na.mid", "no header row with a column named task"),
        ("task\n", "no jobs"),
        ("task\ncompose\nhum", 'row 3: the task is "hum"'),
        ("task,at\ncontinue,soon", "must be a number"),
        ("task,at\ncontinue,inf", "must be a number"),
        ('task,at\ncontinue,"1,250"', "two ways"),
        ("task,at\ncontinue,01:15:00", "time of day"),
        ("task,meter\ncompose,04-Mar", "for a date"),
        ("task,bars\ncompose,1.5", "whole number"),
        ("task,tempreature\ncompose,1", "Did you mean temperature"),
        ("task,candidates\ncompose,0", "from 1 to"),
        ("task,reharmonize\nsong,perhaps", "yes or no"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, text, message):
    with pytest.raises(NotelakeError, match=message):
        read_jobs(table(text))


def test_what_is_not_used_is_named(table):
    notices = read_jobs(table("task,at,comment\ncompose,3,nice"))[1]
    assert notices == ["Not used in jobs.csv: at for compose, the column comment."]


def test_open_rows_are_crossed_with_checkpoints_and_seeds(table):
    text = "task,prompt,at,seed,checkpoint\ncontinue,in/a.mid,5,,\ncontinue,in/a.mid,9,7,starter"
    jobs = named(table(text), checkpoints=["x/run", "y/run"], seeds=2)
    assert [(job.system, job.item, job.options["seed"]) for job in jobs] == [
        *((run, "a-at-5", seed) for run in ("x/run", "y/run") for seed in (0, 1)),
        ("starter", "a-at-9", 7),
    ]
    with pytest.raises(NotelakeError, match="limit"):
        crossed(read_jobs(table("task,candidates\ncompose,2"))[0], Settings(seeds=50_001))
    several = named(table("task,seed,candidates\ncompose,5,3"))
    assert [job.options["seed"] for job in several] == [5, 6, 7]


def test_systems_are_named_by_what_differs(table):
    jobs = named(table("task,bars,temperature,top_p\ncompose,8,0.5,0.9\ncompose,8,1,0.9\nsong"))
    names = ["starter, temperature 0.5", "starter, temperature 1.0", "band"]
    assert [job.system for job in jobs] == names and jobs[0].item == jobs[1].item


def test_sampling_options_are_crossed_where_a_row_leaves_them_open(table):
    jobs = named(
        table("task,bars,temperature\ncompose,8,\ncompose,4,2\nsong"), temperatures=[0.5, 1]
    )
    assert [job.options.get("temperature") for job in jobs] == [0.5, 1, 2, None]
    with pytest.raises(NotelakeError, match="top-p"):
        check(Settings(top_ps=[0.9, 2]), ["jobs.csv"])
    with pytest.raises(NotelakeError, match="bars must be above 0, and at most 512"):
        check(Settings(bars=[16, 9999]), ["jobs.csv"])


def test_a_kept_copy_of_weights_has_the_curve_up_to_its_step(tmp_path):
    shutil.copy(STARTER / "model.safetensors", tmp_path / "early.safetensors")
    step = load_player("starter", "compose").provenance.details["step"]
    (tmp_path / "metrics.jsonl").write_text(f'{{"step": {step}}}\n{{"step": {step + 1}}}')
    job = Job("compose", {"checkpoint": tmp_path / "early.safetensors"})
    assert Checkpoints().of(job).curve == [{"step": step}]


def test_an_id_follows_the_prompt_s_content_and_not_its_name(table, tmp_path):
    [first] = named(table("task,prompt,at\ncontinue,in/a.mid,5\ncontinue,in/a.mid,5.0"))
    moved = (tmp_path / "in/a.mid").rename(tmp_path / "b.mid")
    jobs = table("task,prompt,at,id\ncontinue,b.mid,5,../../up")
    assert [(job.id, job.item) for job in named(jobs)] == [(first.id, "up")]
    moved.write_bytes(b"edited")
    assert named(jobs)[0].id != first.id


def test_the_example_names_files_that_exist():
    jobs, notices = read_jobs(Path(__file__).parents[3] / "examples" / "jobs.csv")
    paths = [value for job in jobs for value in job.options.values() if isinstance(value, Path)]
    assert paths and all(path.is_file() for path in paths) and not notices
