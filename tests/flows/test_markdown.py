from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ultracker.flows.markdown import literal, table


@given(st.text("`|\\<>![]()*_#&; \nab", min_size=1))
@example("![x](picture.png)")
@example("<img src=x>")
def test_any_name_stays_text_inside_its_cell(name):
    tokens = MarkdownIt("commonmark").enable("table").parse(table("AB", [[literal(name), "b"]]))
    _, _, cell, neighbour = (token.children for token in tokens if token.type == "inline")
    assert [token.type for token in cell] == ["code_inline"]
    assert cell[0].content.strip() == name.replace("|", "¦").replace("\n", " ").strip()
    assert neighbour[0].content == "b"
