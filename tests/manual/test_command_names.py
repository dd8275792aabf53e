"""Every flopwatch command in the manual, whether or not it is run, names a real command and real options."""

import re
import shlex

import pytest
import typer

from flopwatch.cli import app
from tests.manual.pages import PAGES, blocks, code_spans, name_of

CLI = typer.main.get_command(app)
# Where a shell, a workflow, a crontab or a unit file would start a program.
CALL = re.compile(r"(?:^|[;&|(=*$]|\brun:|\bbin/|\bpython -m)\s*flopwatch +([a-z-].*)", re.MULTILINE)
# Prose leaves the program's name out, as in `compare --markdown`.
BARE_CALL = re.compile(rf"(?:{'|'.join(CLI.commands)}) (?:.* )?--?[a-z].*")


def calls(text):
    """What follows "flopwatch" in each."""
    spans = code_spans(text)
    sources = [block.text.replace("\\\n", " ") for block in blocks(text) if block.language != "python"]
    return [*(call for source in sources + spans for call in CALL.findall(source)), *filter(BARE_CALL.fullmatch, spans)]


def unknown_word(call):
    lexer = shlex.shlex(call, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    command, words = CLI, iter(lexer)
    for word in words:
        options = {spelling: option for option in command.params for spelling in option.opts}
        name = word.partition("=")[0]
        if word in ("--", "-h", "--help") or set(word) <= set(lexer.punctuation_chars):
            break
        if word.startswith("-"):
            if name not in options:
                return name
            if name == word and not options[name].is_flag:
                next(words, None)
        elif hasattr(command, "commands") and word != "..." and not word.isupper():
            if word not in command.commands:
                return word
            command = command.commands[word]
    return None


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_commands_and_options_exist(page):
    assert {call: word for call in calls(page.read_text()) if (word := unknown_word(call))} == {}


@pytest.mark.parametrize(
    ("text", "word"),
    [
        ("Run `flopwatch comapre A B`.", "comapre"),
        ("Run `flopwatch cache purge`.", "purge"),
        ("| `gate --base main --listing` |\n|---|", "--listing"),
        ("```sh\ncd x && flopwatch run \\\n  --suit=x.py\n```", "--suit"),
        ("```yaml\n- run: flopwatch -v nightly --sharp\n```", "--sharp"),
        ("```sh\nflopwatch run --suite 'bench.py --size 1' | head -3  # or --other\n```", None),
    ],
)
def test_an_unknown_word_is_found(text, word):
    assert list(map(unknown_word, calls(text))) == [word]
