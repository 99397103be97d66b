"""API keys and webhooks end with their owner's access, unless someone takes them over."""

from datetime import timedelta
from uuid import UUID, uuid4

import pytest

from roost.identity.tables import api_keys, workspace_members
from roost.protocol.base import now
from support.client import Client, error, ok
from support.keys import held, new_key, new_token
from support.tenants import audited, has_ended, key_client, member_client, new_workspace, transaction
from support.volume import eventually


class Team:
    """A new workspace with its administrator, a backend, and a member called Kim."""

    def __init__(self, roost):
        self.roost, self.id = roost, new_workspace(roost)
        self.admin = Client(roost.url, roost.user_token, self.id)
        self.admin_id = ok(self.admin.get("/v1/me"))["user"]["id"]
        self.backend = key_client(roost, workspace_id=self.id)
        self.kim = member_client(roost, [self.id])
        self.kim_in = {
            "organization": f"/v1/organization/members/{self.kim.id}",
            "workspace": f"/v1/workspaces/{self.id}/members/{self.kim.id}",
        }

    def works(self, key):
        return self.roost.as_token(key["secret"]).get("/v1/sessions").is_success

    def webhook(self, made):
        return ok(self.admin.get(f"/v1/webhooks/{made['id']}"))

    def deliveries(self, made):
        return [
            each["status"] for each in ok(self.admin.get(f"/v1/webhooks/{made['id']}/deliveries"))["items"]
        ]

    def run(self, model):
        model.reply("Hello.")
        (session := self.backend.chat(model)).ask("Hi")
        return session


@pytest.fixture
def team(roost):
    return Team(roost)


def new_webhook(client, url):
    return ok(client.post("/v1/webhooks", json={"url": url, "events": ["run.completed"]}), 201)


def ids(items):
    return [each["id"] for each in items]


ENDINGS = {
    "removed from the organization": lambda team, kept: team.admin.delete(
        team.kim_in["organization"], params={"take_over": kept}
    ),
    "removed from the workspace": lambda team, kept: team.admin.delete(
        team.kim_in["workspace"], params={"take_over": kept}
    ),
    "made an operator": lambda team, kept: team.admin.put(
        team.kim_in["workspace"], json={"role": "operator", "take_over": kept}
    ),
}


@pytest.mark.both_databases
@pytest.mark.on_cluster
@pytest.mark.parametrize("ending", ENDINGS)
def test_what_a_person_made_ends_with_their_role_unless_it_is_taken_over(
    roost, team, model, receiver, ending
):
    private, production = new_key(team.kim), new_key(team.kim)
    own, needed = (
        new_webhook(team.kim, receiver.url + "/own"),
        new_webhook(team.kim, receiver.url + "/needed"),
    )
    by_key = new_webhook(roost.as_token(private["secret"]), receiver.url + "/by-key")
    session = team.backend.chat(model)
    minted = [new_token(issuer, session) for issuer in (team.kim, roost.as_token(private["secret"]))]

    with held(roost, session, private["secret"]).stream() as stream:
        ok(ENDINGS[ending](team, [production["id"], needed["id"]]))
        assert has_ended(stream, session)
    team.run(model)

    assert (team.works(private), team.works(production)) == (False, True)
    for token in minted:
        error(roost.as_token(token["session_token"]).get(session.path), 401)
    assert receiver.next().path == "/needed"
    for made in (own, by_key):
        assert (team.webhook(made)["enabled"], team.webhook(made)["owner"], team.deliveries(made)) == (
            False,
            None,
            [],
        )
    [kept] = [key for key in ok(team.admin.get("/v1/api-keys"))["items"] if key["id"] == production["id"]]
    assert (kept["created_by"]["user_id"], kept["owner"]["user_id"]) == (team.kim.id, team.admin_id)
    assert team.webhook(needed)["owner"]["user_id"] == team.admin_id
    assert [
        audited(roost, subject=made["id"])[-1]["action"] for made in (private, production, own, needed)
    ] == [
        "api_key_revoked",
        "api_key_taken_over",
        "webhook_updated",
        "webhook_taken_over",
    ]


@pytest.mark.both_databases
def test_a_removal_says_beforehand_and_afterwards_what_it_ends(roost, team, receiver):
    elsewhere = new_workspace(roost)
    ok(
        team.admin.post(
            f"/v1/workspaces/{elsewhere}/members", json={"user_id": team.kim.id, "role": "member"}
        )
    )
    team.kim.http.headers["Kikuvi-Workspace"] = elsewhere
    far = new_key(team.kim)
    team.kim.http.headers["Kikuvi-Workspace"] = team.id
    near, revoked, webhook = (
        new_key(team.kim),
        new_key(team.kim),
        new_webhook(team.kim, receiver.url + "/secret"),
    )
    ok(team.kim.delete(f"/v1/api-keys/{revoked['id']}"))

    everywhere, here = (ok(team.admin.get(f"{path}/access")) for path in team.kim_in.values())
    removed = ok(team.admin.delete(team.kim_in["organization"], params={"take_over": far["id"]}))

    assert (ids(everywhere["api_keys"]), ids(here["api_keys"])) == (ids([far, near]), ids([near]))
    assert (len(everywhere["workspaces"]), len(here["workspaces"])) == (2, 1)
    assert here["webhooks"][0]["host"] == "127.0.0.1"
    assert "secret" not in str([everywhere, removed])
    assert {name: ids(items) for name, items in removed.items()} == {
        "orphaned_api_keys": [far["id"]],
        "revoked_api_keys": [near["id"]],
        "kept_webhooks": [],
        "disabled_webhooks": [webhook["id"]],
    }
    error(team.admin.get(f"{team.kim_in['organization']}/access"), 404)


def test_a_wrong_id_to_take_over_changes_nothing(team):
    key, others = new_key(team.kim), new_key(team.admin)

    for ending in ENDINGS.values():
        for wrong in (others["id"], str(uuid4())):
            assert wrong in error(ending(team, [key["id"], wrong]), 400)["message"]
    error(team.admin.put(team.kim_in["workspace"], json={"role": "admin", "take_over": [key["id"]]}), 400)

    assert ids(ok(team.admin.get(f"{team.kim_in['workspace']}/access"))["api_keys"]) == [key["id"]]
    ok(team.kim.get("/v1/agents"))


def test_someone_who_leaves_keeps_only_what_another_took_over(roost, team):
    private, production = new_key(team.kim), new_key(team.kim)
    colleague = member_client(roost, [team.id])
    refused = team.kim.delete(team.kim_in["workspace"], params={"take_over": private["id"]})
    assert "yourself" in error(refused, 400)["message"]

    ok(colleague.post(f"/v1/api-keys/{production['id']}/take-over"))
    assert ids(ok(team.kim.get(f"{team.kim_in['workspace']}/access"))["api_keys"]) == [private["id"]]
    ok(team.kim.delete(team.kim_in["workspace"]))

    assert (team.works(private), team.works(production)) == (False, True)
    error(colleague.post(f"/v1/api-keys/{private['id']}/take-over"), 409)
    ok(team.admin.delete(f"/v1/organization/members/{colleague.id}"))
    assert not team.works(production)


def test_a_webhook_belongs_to_whoever_chose_its_url_and_its_pending_deliveries_end_with_them(
    team, model, receiver
):
    redirected, renamed = new_webhook(team.admin, receiver.url), new_webhook(team.admin, receiver.url)
    path = f"/v1/webhooks/{redirected['id']}"
    ok(team.kim.patch(path, json={"url": receiver.url + "/held"}))
    ok(team.kim.patch(f"/v1/webhooks/{renamed['id']}", json={"url": receiver.url, "display_name": "Ours"}))
    team.run(model)
    assert team.deliveries(redirected) == ["pending"]

    ok(team.admin.delete(team.kim_in["workspace"]))

    assert (team.deliveries(redirected), team.webhook(renamed)["enabled"]) == (["failed"], True)
    assert ok(team.admin.patch(path, json={"enabled": True}))["owner"]["user_id"] == team.admin_id


@pytest.mark.both_databases
def test_a_webhook_ends_with_the_key_that_made_it_unless_the_next_key_takes_it_over(
    roost, team, model, receiver
):
    old, new, expiring = (new_key(team.kim) for _ in range(3))
    dropped, handed_on, lapsed = (
        new_webhook(roost.as_token(key["secret"]), receiver.url + path)
        for key, path in ((old, "/dropped"), (old, "/handed-on"), (expiring, "/lapsed"))
    )

    taken = ok(roost.as_token(new["secret"]).post(f"/v1/webhooks/{handed_on['id']}/take-over"))
    ok(team.kim.delete(f"/v1/api-keys/{old['id']}"))
    with transaction(roost) as tx:
        tx.execute(
            api_keys.update().filter_by(id=UUID(expiring["id"])).values(expires_at=now() - timedelta(hours=1))
        )
    team.run(model)

    assert (taken["api_key_id"], taken["owner"]["user_id"]) == (new["id"], team.kim.id)
    eventually(lambda: team.deliveries(lapsed) == ["failed"])
    assert receiver.next().path == "/handed-on"
    assert [team.webhook(each)["enabled"] for each in (dropped, handed_on, lapsed)] == [False, True, False]
    assert ok(team.admin.patch(f"/v1/webhooks/{lapsed['id']}", json={"enabled": True}))["api_key_id"] is None
    ok(team.admin.post(f"/v1/api-keys/{new['id']}/take-over"))
    assert team.webhook(handed_on)["owner"]["user_id"] == team.admin_id


def test_a_key_taken_over_from_outside_its_workspace_ends_with_the_administrators_role(roost, team):
    key, overseer = new_key(team.kim), member_client(roost, role="admin")
    ok(overseer.delete(team.kim_in["workspace"], params={"take_over": key["id"]}))
    assert team.works(key)

    ok(team.admin.put(f"/v1/organization/members/{overseer.id}", json={"role": "member"}))

    assert not team.works(key)


@pytest.mark.both_databases
def test_a_key_that_an_upgrade_left_with_no_owner_works_until_its_maker_leaves_the_organization(roost, team):
    key = new_key(team.kim)
    with transaction(roost) as tx:
        tx.execute(workspace_members.delete().filter_by(user_id=UUID(team.kim.id)))
        tx.execute(api_keys.update().filter_by(id=UUID(key["id"])).values(owner_id=None))
    assert (team.works(key), ok(team.admin.get("/v1/api-keys"))["items"][0]["owner"]) == (True, None)

    ok(team.admin.delete(team.kim_in["organization"]))

    assert not team.works(key)
