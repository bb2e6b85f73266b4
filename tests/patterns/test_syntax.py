"""The text of a pattern: what it means, and how a mistake in it is shown."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pregel.engine.patterns.pattern import MAX_EDGES, Pattern, PatternEdge
from pregel.engine.patterns.syntax import MAX_CHARACTERS, parse
from pregel.errors import BadParameter
from pregel.schema.mentions import field_of, spell

pytestmark = pytest.mark.lowest


def refusal(text):
    with pytest.raises(BadParameter) as caught:
        parse(text)
    assert field_of(str(caught.value)) == "pattern"
    return spell(str(caught.value), "cli")


@pytest.mark.parametrize(
    ("arrows", "edge"),
    [
        (["->", "-->", "-[]->", " - [ ] - > "], PatternEdge(None, 0, 1, True)),
        (["<-", "<--", "<-[]-"], PatternEdge(None, 1, 0, True)),
        (["-", "--", "-[]-"], PatternEdge(None, 0, 1, False)),
        (["-[x]->", "\n\t-[ x ]->\u00a0\r\n"], PatternEdge("x", 0, 1, True)),
        (["<-[x]-"], PatternEdge("x", 1, 0, True)),
        (["-[x]-"], PatternEdge("x", 0, 1, False)),
    ],
)
def test_each_way_to_write_an_edge(arrows, edge):
    for arrow in arrows:
        assert parse(f"(a){arrow}(b)") == Pattern(("a", "b"), (edge,))


def test_a_name_that_comes_again_is_the_same_vertex_and_each_empty_one_is_new():
    ends = [(0, 1), (1, 0), (0, 2), (0, 0)]
    edges = tuple(PatternEdge(None, source, target, True) for source, target in ends)
    assert parse("(a)->()->(a), (a)->( ), (a)->(a)") == Pattern(("a", None, None), edges)


@pytest.mark.parametrize("name", ["a", "_1", "straße", "頂点", "शीर्ष", "not", "match"])
def test_a_lone_vertex_has_a_name_in_any_script(name):
    assert parse(f" ( {name} ) ") == Pattern((name,), ())


@pytest.mark.parametrize("word", ["NOT ", "not", "Not\n"])
def test_an_absent_edge_may_come_before_the_paths_that_name_its_ends(word):
    pattern = parse(f"{word}(c)<-(b), (a)->(b), (a)->(c), {word}(a)-(a)")
    assert pattern.vertices == ("a", "b", "c")
    assert pattern.absent == (PatternEdge(None, 1, 2, True), PatternEdge(None, 0, 0, False))


def test_a_later_path_may_connect_earlier_ones():
    assert len(parse("(a)->(b), (c)->(d), (e)->(f), (f)->(c), (d)-(a)").edges) == 5


# The mistake is at the `§`, which is not part of the pattern.
MISTAKES = {
    "§": "expected a vertex",
    "§a->b": "expected a vertex",
    "(a)->§": "expected a vertex",
    "(a), §": "expected a vertex",
    "(a§": "expected ')'",
    "(a §b)": "expected ')'",
    "(§1a)": "begins with a letter",
    "(§`a b`)": "no quotes",
    "(a)-[x§->(b)": "expected ']'",
    "(a)-[x]§>(b)": "expected '-'",
    "(a)<§(b)": "expected '-'",
    "(a) §(b)": "a comma",
    "(a)§→(b)": "an edge such as ->",
    "(a§:Person)": "no labels or types: test a column in --where",
    "(a)-[§:KNOWS]->(b)": "no labels or types",
    "(a §{name: 'Ada'})": "no properties",
    "(a)-[§*1..3]->(b)": "no variable length",
    "(a)->§{1,3}(b)": "no variable length",
    "(a) §<-> (b)": "(a)-(b) for an edge either way",
    "(a)§<-[x]->(b)": "one arrowhead",
    "§MATCH (a)->(b)": "leave out MATCH",
    "§p = (a)->(b)": "a path has no name",
    "(a)->(b) §where a < b": "as --where",
    "(a)->(b) §RETURN a": "in --select",
    "(a)->(b) §LIMIT 3": "as --limit",
    "(a)->(b), §!(b)->(a)": "write NOT",
    "(a)-[]->(b)§; (b)-[]->(c)": "a comma between",
    "(a)->(b)§;": "leave out the semicolon",
    "(a)->(b), §(c)->(d)": "not connected",
    "(a), §(b), NOT (a)->(b)": "not connected",
    "()->(), §()->()": "not connected",
    "(a)-[x]->(b) §-[x]->(c)": "'x' names two edges",
    "(a)-[b]-> §(b)": "both a vertex and an edge",
    "(a)->§(A)": "differ only in case",
    "(a)->(b)->(c), NOT (c)->(b)§->(a)": "NOT takes one edge",
    "(a), §NOT (a)": "NOT takes an edge",
    "(a)->(b), NOT (b)§-[x]->(a)": "leave out its name",
    "(a)->(b), NOT (b)->§(c)": "none names 'c'",
    "(a)->(), NOT (a)->§()": "out_degree = 0",
    "NOT §(a)->(b)": "none names 'a'",
    "()-" * 8 + "§()": "at most 8 vertices",
}


@pytest.mark.parametrize(("marked", "cause"), MISTAKES.items())
def test_a_mistake_is_shown_at_its_place_with_the_way_out(marked, cause):
    text, at = marked.replace("§", ""), marked.index("§")
    first, line, caret = refusal(text).split("\n")
    assert first.startswith(f"bad PATTERN at column {at + 1}: ")
    assert cause in first
    assert (line, caret) == (f"  {text}", "  " + " " * at + "^")


def test_the_caret_allows_for_lines_tabs_and_wide_characters():
    first, line, caret = refusal("(a)->(b),\n\t(頂点:Person),\n(b)->(c)").split("\n")
    assert "at line 2, column 5" in first
    assert (line, caret) == ("   (頂点:Person),", " " * 8 + "^")


def test_a_long_line_is_cut_and_control_codes_are_not_echoed():
    _, line, caret = refusal("(a)" + "-(a)" * 40 + "\x1b[2J" + "x" * 200).split("\n")
    assert len(line) < 110
    assert line[caret.index("^") :].startswith("\ufffd[2J")


def test_the_limits_are_reached_but_not_passed():
    assert len(parse("()-" * 7 + "()").vertices) == 8
    assert len(parse("(a)" + "-(a)" * MAX_EDGES).edges) == MAX_EDGES
    assert f"at most {MAX_EDGES} edges" in refusal("(a)" + "-(a)" * MAX_EDGES + ", NOT (a)-(a)")
    assert parse("(a)".ljust(MAX_CHARACTERS)).vertices == ("a",)
    assert "the limit is 5,000" in refusal("(" * (MAX_CHARACTERS + 1))


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"()[]<>-, \n:a", "(a)", "(b)", "()", "->", "-[x]-", "NOT"]), max_size=12))
def test_any_text_is_parsed_or_refused(parts):
    text = "".join(parts)
    try:
        pattern = parse(text)
    except BadParameter:
        assert refusal(text).endswith("^")
    else:
        ends = {end for edge in pattern.edges for end in (edge.source, edge.target)}
        assert ends | {0} == set(range(len(pattern.vertices)))
