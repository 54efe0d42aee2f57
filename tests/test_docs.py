"""What the manual shows must exist and run."""

import re
from pathlib import Path

import typer.main

from notelake.catalog.lake import open_lake
from notelake.catalog.queries import sql_files
from notelake.cli.main import app

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(language):
    found = [
        b for text in PAGES.values() for b in re.findall(f"```{language}\n(.*?)```", text, re.S)
    ]
    assert found
    return found


def test_the_sql_runs(example_build):
    for query in blocks("sql") + re.findall(r'notelake sql lake "(.*?)"', "".join(blocks("sh"))):
        assert open_lake(example_build / "lake").sql(query).num_columns


def test_the_commands_have_their_options():
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(
        r"^notelake ([\w-]+)([^#\n]*)", "".join(blocks("sh")).replace("\\\n", ""), re.M
    ):
        options = {option for p in commands[name].params for option in p.opts + p.secondary_opts}
        assert set(re.findall(r"--[\w-]+", rest)) <= options


def test_every_audit_is_listed_and_every_link_leads_somewhere():
    assert all(f"`{name}`" in PAGES[ROOT / "docs/licenses.md"] for name in sql_files("audits"))
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", text):
            page = (path.parent / target).resolve() if target else path
            assert page.exists(), (path, target)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in PAGES[page].lower(), (path, anchor)
