import pytest

from support.client import error, ok
from support.tenants import other_workspace


def workspace_with(roost, *names):
    client = other_workspace(roost)
    return client, [ok(client.post("/v1/agents", json={"name": name}))["id"] for name in names]


def page(client, **query):
    found = ok(client.get("/v1/agents", params=query))
    return [item["id"] for item in found["items"]], found["prev_cursor"], found["next_cursor"]


@pytest.mark.both_databases
@pytest.mark.parametrize("order", ["asc", "desc"])
def test_both_cursors_walk_a_list_and_are_null_at_its_ends(roost, order):
    client, ids = workspace_with(roost, *"abcde")
    a, b, c, d, e = ids if order == "asc" else reversed(ids)

    assert page(client, order=order, limit=2) == ([a, b], None, b)
    assert page(client, order=order, limit=2, after=b) == ([c, d], c, d)
    assert page(client, order=order, limit=2, after=d) == ([e], e, None)
    assert page(client, order=order, limit=2, after=e) == ([], None, None)
    assert page(client, order=order, limit=2, before=e) == ([c, d], c, d)
    assert page(client, order=order, limit=2, before=c) == ([a, b], None, b)
    assert page(client, order=order, limit=5) == ([a, b, c, d, e], None, None)


@pytest.mark.both_databases
def test_a_cursor_still_works_after_its_row_is_deleted(roost):
    client, (a, b, c) = workspace_with(roost, *"abc")
    ok(client.delete(f"/v1/agents/{c}"))

    assert page(client, after=c) == ([b, a], None, None)


def test_a_list_starts_with_the_newest_fifty(roost):
    client, ids = workspace_with(roost, *map(str, range(51)))

    assert page(client) == (ids[:0:-1], None, ids[1])


@pytest.mark.both_databases
def test_search_finds_part_of_a_name_or_an_id_in_either_case(roost):
    client, (ecole, percent, japanese) = workspace_with(roost, "ÉCOLE Guide", "100%_a/b\\", "見積書の係")

    for search, found in {
        "école g": [ecole],
        "GUIDE": [ecole],
        "%": [percent],
        "_": [percent],
        "/b\\": [percent],
        "積書": [japanese],
        japanese: [japanese],
        ecole[10:30].upper(): [ecole],
        ecole.replace("-", ""): [],
    }.items():
        assert page(client, search=search)[0] == found, search


@pytest.mark.parametrize(
    "query", ["limit=0", "limit=201", "limit=x", "order=up", "after=1", "before=", "search=", "search=%00"]
)
def test_a_bad_list_parameter_is_named(roost, query):
    assert error(roost.get(f"/v1/agents?{query}"), 400)["message"].startswith(query.split("=")[0] + ":")


def test_only_one_cursor_may_be_given(roost):
    cursors = {"after": roost.workspace_id, "before": roost.workspace_id}

    assert "not both" in error(roost.get("/v1/agents", params=cursors), 400)["message"]


@pytest.mark.parametrize(
    "query", ["metadata=a", "metadata[a=1", "metadata[A]=1", "metadata[a]=%00", "metadata[a]=1&metadata[a]=2"]
)
def test_a_bad_metadata_filter_is_refused_rather_than_ignored(roost, query):
    assert error(roost.get(f"/v1/sessions?{query}"), 400)["message"].startswith("metadata:")
