from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from flopwatch.core.text import code, markdown, markdown_table


@given(st.text("a\\|`*", min_size=1, max_size=8))
@example("a\\|b")
@example("a\\\\|b")
def test_a_cell_renders_as_its_text_in_a_code_span_and_outside_one(text):
    row = [markdown(text), code(text), f"{markdown(text)} {code(text)} a|b"]
    tokens = MarkdownIt().enable("table").parse(markdown_table(["1", "2", "3"], [row]))
    cells = ["".join(part.content for part in token.children) for token in tokens if token.type == "inline"]
    assert cells[3:] == [text, text, f"{text} {text} a|b"]
