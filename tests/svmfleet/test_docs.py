"""The manual says what the product does."""

import re
import shutil
from pathlib import Path

import pytest

from svmfleet.cli.flags import help_text
from svmfleet.options.definitions import describe

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def option_rows():
    for option in describe().values():
        flag = "DATA" if option.name == "data" else option.flag + (" " + value(option)).rstrip()
        yield f"| `{flag}` | {help_text(option)} |".replace("|:", r"\|:")


def value(option):
    return r"\|".join(getattr(option.kind, "values", ()))


def test_the_options_page_lists_each_option_as_it_is_defined():
    page = (ROOT / "docs/options.md").read_text("utf-8").splitlines()
    assert {line for line in page if line.startswith(("| `--", "| `DATA"))} == set(option_rows())


def test_the_commands_of_the_first_search_run(cli):
    shutil.copytree(ROOT / "examples", "examples")
    commands = "".join(blocks("docs/first-search.md", "sh")).splitlines()
    assert [cli(command.removeprefix("svmfleet")).status for command in commands] == [0] * 5


def test_the_page_on_finding_settings_runs(cli):
    shutil.copytree(ROOT / "examples", "examples")
    commands = "".join(blocks("docs/optimise.md", "sh")).replace('"', "").splitlines()
    assert [cli(command.removeprefix("svmfleet")).status for command in commands] == [0] * 3
    exec("".join(blocks("docs/optimise.md", "python")), names := {})
    assert 20 <= names["settings"][0]["time_min"] <= 60

    first = names["model"].optimise(maximise="yield_pct", require="impurity_pct<=8", count=1)[0]
    shown = re.search(r"\| (temperature_c .*) \|\n.*\n\| (.*) \|", (ROOT / "README.md").read_text("utf-8"))
    shown = dict(zip(shown[1].split(" | "), map(float, shown[2].split(" | ")), strict=True))
    assert 350 < first["stirring_rpm"] < 650  # which has no effect
    for column in "temperature_c", "catalyst_pct", "yield_pct_predicted", "impurity_pct_predicted":
        assert first[column] == pytest.approx(shown[column], rel=0.08)


def test_the_job_file_on_the_options_page_runs(cli):
    shutil.copytree(ROOT / "examples", "examples")
    Path("job.toml").write_text(*blocks("docs/options.md", "toml"))
    assert cli("tune --job job.toml").status == 0


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("".join(blocks("docs/python.md", "python")), names)
    assert len(names["result"].trials) == 10


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
