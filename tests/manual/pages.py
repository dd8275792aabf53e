"""Reads the manual's pages: their fenced blocks, code spans, links and headings."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
HOW_TO = sorted((ROOT / "docs/how-to").glob("*.md"))


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    # What the HTML comments just before it say, such as "exits 1".
    comments: tuple[str, ...]
    line: int


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(text):
    comments = ()
    for token in _parse(text):
        if token.type == "fence":
            yield Block(token.info.strip(), token.content, comments, token.map[0] + 1)
        found = re.findall(r"<!--\s*(.*?)\s*-->", token.content) if token.type == "html_block" else []
        comments = (*comments, *found) if found else ()


def code_spans(text):
    return [token.content for token in _inline(text) if token.type == "code_inline"]


def links(text):
    return [address for token in _inline(text) if (address := token.attrGet("href") or token.attrGet("src"))]


def anchors(text):
    """As GitHub makes them from the headings."""
    tokens, seen = _parse(text), Counter()
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open":
            words = "".join(child.content for child in title.children if child.type in ("text", "code_inline"))
            anchor = re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")
            yield f"{anchor}-{seen[anchor]}" if seen[anchor] else anchor
            seen[anchor] += 1


def _parse(text):
    return MarkdownIt().enable("table").parse(text)


def _inline(text):
    return (child for token in _parse(text) for child in token.children or ())
