import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "flopwatch"


def test_the_architecture_page_names_each_of_at_most_twenty_parts():
    parts = {path.name for path in PACKAGE.glob("[!_]*.py")} | {
        f"{p.parent.name}/" for p in PACKAGE.glob("*/__init__.py")
    }
    section = (ROOT / "docs/developing.md").read_text().partition("## The package")[2].partition("\n## ")[0]
    assert set(re.findall(r"(?m)^\| `([\w./]+)`", section)) == parts
    assert len(parts) <= 20


def test_no_two_classes_share_a_name():
    nodes = (node for path in PACKAGE.rglob("*.py") for node in ast.parse(path.read_text()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef) and not node.name.startswith("_"))
    assert [name for name, count in names.items() if count > 1] == []
