import re
import runpy
import shlex
from pathlib import Path

import pytest

from trainer.cli.flags import learn_parser, overrides_of
from trainer.cli.tools import tool_parser
from trainer.config.loading import load_settings
from trainer.config.yaml_reader import read_value

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "unity_sample/README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [block for page in PAGES for block in pattern.findall(page.read_text("utf-8"))]


def test_the_generated_parts_are_current():
    pages = runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]()
    assert [path.name for path, text in pages.items() if path.read_text("utf-8") != text] == []


def test_every_link_leads_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
        return {"", *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)}

    links = [
        (page, page.parent / path if path else page, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 100
    assert [
        link for link in links if not link[1].exists() or (link[2] and link[2] not in anchors(link[1]))
    ] == []


def test_every_command_parses_and_every_config_that_it_names_loads(monkeypatch):
    monkeypatch.chdir(ROOT)
    commands = [
        part.strip() for block in blocks("sh") for line in block.splitlines() for part in line.split("&&")
    ]
    ours = [shlex.split(command, comments=True) for command in commands if command.startswith("trainer")]
    assert len(ours) > 15
    for program, *words in ours:
        parser = learn_parser(program) if program == "trainer-learn" else tool_parser(words.pop(0))
        arguments = parser.parse_args(words)
        if str(config := getattr(arguments, "config", None)).startswith("configs/"):
            load_settings(config, overrides_of(arguments))


@pytest.mark.parametrize(
    "text", [block for block in blocks("yaml") if re.match("behaviors|default_s|environment_p", block)]
)
def test_every_config_in_the_manual_loads(text):
    settings = load_settings(read_value(text, "the manual"))
    assert settings.behaviors or settings.default_settings
