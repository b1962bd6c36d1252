"""Each page's examples run, in order, in a folder that holds the files which they name."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from napari_nss_caps.cli.main import app

ROOT = Path(__file__).parents[2]
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "src/*/weights/*.md")
    for path in sorted(ROOT.glob(pattern))
]
BLOCK = re.compile(r"^(<!-- not run\b.*?-->\s*)?```(\w*)\n(.*?)^```", re.M | re.S)
COMMAND = re.compile(r"(?:nss-caps|-m napari_nss_caps) (?!-m )([^`\n]+)")
QUICK_COMMANDS = {"stats", "depth", "segment"}


def commands(text):
    """The arguments of each `nss-caps` command in a piece of shell."""
    lines = text.replace("\\\n", " ").splitlines()
    parts = (part for line in lines for part in line.split("&&"))
    found = (COMMAND.search(part) for part in parts)
    return [shlex.split(match[1], comments=True) for match in found if match]


def is_quick(arguments):
    needs_more = any("$" in word or word == "--scheduler" for word in arguments)
    return arguments[0] in QUICK_COMMANDS and not needs_more


def without_work(command):
    """Make `command` and its subcommands only parse their arguments."""
    command.callback = None
    for subcommand in getattr(command, "commands", {}).values():
        without_work(subcommand)
    return command


@pytest.fixture(scope="module")
def parser():
    return without_work(typer.main.get_command(app))


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_parse_and_the_scripts_exist(page, parser):
    text = (ROOT / page).read_text("utf-8")
    shell = [code for _, language, code in BLOCK.findall(text) if language != "python"]
    inline = re.findall(r"`(nss-caps [^`|]* --[^`|]*)`", BLOCK.sub("", text).replace("\n", " "))
    for arguments in commands("\n".join(shell + inline)):
        parser.main(arguments, standalone_mode=False)
    scripts = re.findall(r"\b(?:benchmarks|docs|fuzz)/[\w/]+\.py\b", text)
    assert [script for script in scripts if not (ROOT / script).is_file()] == []


@pytest.mark.parametrize("page", [p for p in PAGES if "```" in (ROOT / p).read_text("utf-8")])
def test_the_examples_run(page, in_example_folder):
    text, names = (ROOT / page).read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        not_run, language, code = block.groups()
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))  # For true line numbers.
            compiled = compile(padding + code, ROOT / page, "exec")
            if not not_run:
                exec(compiled, names)
        elif not not_run:
            for arguments in commands(code):
                if not is_quick(arguments):
                    break  # The rest of the block may need this command's results.
                result = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert result.exit_code == 0, result.output
