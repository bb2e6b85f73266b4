import pytest

from pregel import BadParameter, Conflict
from pregel.schema.mentions import command, field, field_of, option, spell

INTERFACES = ["cli", "python", "rest", "web"]


@pytest.mark.parametrize(
    ("mention", "spellings"),
    [
        (option("date_order"), ["--date-order", "date_order=", '"date_order"', "“Date order”"]),
        (field("date_order"), ["--date-order", "date_order", '"date_order"', "“Date order”"]),
        (option("replace", True), ["--replace", "replace=True", '"replace": true', "“Replace”"]),
        (
            option("bipartite", False),
            ["--no-bipartite", "bipartite=False", '"bipartite": false', "“Bipartite” as no"],
        ),
        (
            option("columns", "von Ort,nach"),
            [
                "--columns 'von Ort,nach'",
                'columns="von Ort,nach"',
                '"columns": "von Ort,nach"',
                "“Columns” as von Ort,nach",
            ],
        ),
        (
            command("resume", "5f"),
            ["`pregel resume 5f`", '`client.resume("5f")`', "`POST /jobs/5f/resume`", "“Resume”"],
        ),
    ],
    ids=range(6),
)
def test_each_interface_spells_a_mention_in_its_own_way(mention, spellings):
    assert [spell(f"use {mention}.", own) for own in INTERFACES] == [f"use {own}." for own in spellings]


@pytest.mark.parametrize(
    "text", ["--replace", "`pregel jobs`", "/srv/data/a.csv", "a\ufdd0b", "\ufdd0\ufdd1"]
)
@pytest.mark.parametrize("interface", INTERFACES)
def test_a_users_text_stays_as_it_is(text, interface):
    assert spell(f"no row has {text}", interface) == f"no row has {text}"
    assert field_of(f"{text} {command('jobs')} {option('key')} {option('sheet')}") == "key"


def test_an_error_names_its_field_in_process_and_from_a_server(either):
    either.ingest([(1, 2)], "g")
    with pytest.raises(Conflict, match="choose another name=, or use replace=True") as taken:
        either.ingest([(1, 2)], "g")
    with pytest.raises(BadParameter, match="bad option date_order:") as wrong:
        either.append("g", [(2, 3)], date_order="ydm")
    with pytest.raises(BadParameter, match="is for a table of edges") as misplaced:
        either.join("g", {"vertex": [1], "a": [2]}, sheet="Edges")
    assert [own.value.field for own in (taken, wrong, misplaced)] == ["name", "date_order", "sheet"]
