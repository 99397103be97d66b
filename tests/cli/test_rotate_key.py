import itertools
import stat
from uuid import UUID

import pytest
import sqlalchemy as sa

import roost.app  # noqa: F401 (defines every table)
from roost.db.migrate import all_tables
from roost.db.schema import metadata
from roost.identity import master_key
from roost.identity.tables import master_keys
from roost.models.tables import model_providers
from roost.security.keys import KEY_FILE, NEXT_KEY_FILE, MasterKey, load_master_key
from roost.settings import Settings
from support.client import PATIENCE, ok
from support.forked import Forked
from support.killed_command import dies_at
from support.tenants import engine_of, transaction

ROTATE = ("admin", "rotate-key")
OLD, NEW = "the old key, which is long enough", "the new key, which is long enough"
SECRET_COLUMNS = [c for table in metadata.tables.values() for c in table.c if c.name.startswith("encrypted_")]


def rotate(server, **environment):
    """The exit code and the output."""
    process = Forked(list(ROTATE), server.environment | environment)
    with process.stdout:
        printed = process.stdout.read()
    return process.wait(PATIENCE), printed


def plant_secrets(server, model):
    """A secret of each kind. Returns a session that needs its provider's key."""
    vault = ok(server.post("/v1/vaults", json={"display_name": "Customer"}))
    payload = {"auth_scheme": "static_bearer", "token": "the customer's token".replace(" ", "-") * 300}
    credential = {
        "display_name": "CRM",
        "protocol": "mcp",
        "target": "http://127.0.0.1/mcp",
        "payload": payload,
    }
    ok(server.post(f"/v1/vaults/{vault['id']}/credentials", json=credential))
    client = {
        "display_name": "CRM",
        "authorization_endpoint": "http://127.0.0.1/authorize",
        "token_endpoint": "http://127.0.0.1/token",
        "client_id": "roost",
    }
    for auth in (
        {"method": "client_secret_post", "client_secret": "the client's secret"},
        {"method": "none"},
    ):
        ok(server.post("/v1/oauth-clients", json=client | {"token_endpoint_auth": auth}))
    return server.chat(model)


def ciphertexts(server):
    with transaction(server) as tx:
        return {
            f"{column.table.name}/{row_id}": stored
            for column in SECRET_COLUMNS
            for row_id, stored in tx.execute(sa.select(column.table.c.id, column).where(column.is_not(None)))
        }


def opened(server):
    """Every secret, under the key that a server would start with now."""
    names = ("secret_key", "new_secret_key")
    settings = Settings(data=server.data, **{n: server.environment.get(f"ROOST_{n.upper()}") for n in names})
    with transaction(server) as tx:
        key = load_master_key(settings, tx.scalar(sa.select(master_keys.c.fingerprint)))
    return {row: key.decrypt(stored, row=row) for row, stored in ciphertexts(server).items()}


def files_of(server):
    return b"".join(path.read_bytes() for path in server.data.glob("roost.db*"))


def test_every_table_keeps_its_secret_where_a_rotation_finds_it(roost):
    found = master_key.secret_columns(engine_of(roost))

    assert sorted(map(str, found)) == sorted(map(str, SECRET_COLUMNS))
    assert len({column.table for column in SECRET_COLUMNS}) == len(SECRET_COLUMNS) >= 3
    for column in SECRET_COLUMNS:
        assert isinstance(column.type, sa.LargeBinary)
        assert [(key.name, type(key.type)) for key in column.table.primary_key] == [("id", sa.Uuid)]


def test_no_other_column_could_hide_a_secret_from_a_rotation():
    binary = [c for table in all_tables() for c in table.c if isinstance(c.type, sa.LargeBinary)]
    others = {str(c) for c in binary if not c.name.startswith("encrypted_") and not c.name.endswith("_hash")}

    orders = {"errands.request", "errands.answer"}  # to a sandbox's worker, and gone once answered
    bodies = {"events.body", "receipts.body", "deliveries.body"}
    assert others == {"master_keys.fingerprint", *bodies, *orders}


@pytest.mark.both_databases
def test_a_key_file_is_replaced_and_every_secret_still_works(own_roost, model):
    roost = own_roost()
    session = plant_secrets(roost, model)
    secrets, stored, old_key = opened(roost), ciphertexts(roost), (roost.data / KEY_FILE).read_text()
    code, printed = rotate(roost)
    assert (code, "Another Roost server" in printed, ciphertexts(roost)) == (1, True, stored)
    roost.stop()

    code, printed = rotate(roost)

    assert (code, "new master key: 3" in printed) == (0, True), printed
    new_key = (roost.data / KEY_FILE).read_text()
    [retired] = roost.data.glob(f"{KEY_FILE}.*")
    assert new_key != old_key == retired.read_text()
    assert {stat.S_IMODE(path.stat().st_mode) for path in (retired, roost.data / KEY_FILE)} == {0o600}
    assert new_key.strip() not in printed
    assert opened(roost) == secrets
    roost.start()
    model.reply("Still here.")
    assert session.ask("Hello?") == "Still here."
    audited = ok(roost.as_user().get("/v1/organization/audit-logs?action=master_key_rotated"))["items"]
    assert [(entry["actor"], entry["details"]) for entry in audited] == [
        ({"type": "operator"}, {"secrets": 3})
    ]


def test_nothing_that_the_old_key_opens_is_left_in_sqlite_s_files(own_roost, model):
    roost = own_roost(secret_key=OLD)
    plant_secrets(roost, model)
    deleted = [roost.provider(model, api_key="k" * 16_000) for _ in range(5)]
    pieces = [
        text[at : at + 16] for text in ciphertexts(roost).values() for at in range(0, len(text) - 16, 500)
    ]
    for provider in deleted:
        ok(roost.delete(f"/v1/model-providers/{provider['id']}"))
    roost.kill()
    assert MasterKey(OLD).fingerprint in files_of(roost)

    assert rotate(roost, ROOST_NEW_SECRET_KEY=NEW)[0] == 0

    left = files_of(roost)
    assert MasterKey(OLD).fingerprint not in left
    assert [piece for piece in pieces if piece in left] == []


def test_a_key_from_the_environment_is_replaced_by_another_from_there(own_roost, model):
    roost = own_roost(secret_key=OLD)
    session = plant_secrets(roost, model)
    roost.stop()
    for new, cause in (("", "put the new one in"), ("short", "shorter than 16"), (OLD, "the same")):
        code, printed = rotate(roost, ROOST_NEW_SECRET_KEY=new)
        assert (code, cause in printed) == (2, True), printed

    assert "set ROOST_SECRET_KEY to the new key" in rotate(roost, ROOST_NEW_SECRET_KEY=NEW)[1]

    assert "already encrypted" in rotate(roost, ROOST_NEW_SECRET_KEY=NEW)[1]
    assert "is not the one" in rotate(roost, ROOST_NEW_SECRET_KEY=NEW + "!")[1]
    assert list(roost.data.glob("*.key*")) == []
    roost.environment["ROOST_SECRET_KEY"] = NEW
    roost.start()
    model.reply("Still here.")
    assert session.ask("Hello?") == "Still here."


@pytest.mark.parametrize(
    "keys", [{}, {"secret_key": OLD, "new_secret_key": NEW}], ids=["file", "environment"]
)
def test_a_rotation_that_is_killed_at_any_step_loses_nothing(own_roost, model, keys):
    roost = own_roost(**keys)
    plant_secrets(roost, model)
    roost.stop()
    secrets, changed = opened(roost), set()

    for step in itertools.count(1):
        for leftover in (*roost.data.glob(".secret*"), *roost.data.glob(NEXT_KEY_FILE)):
            leftover.unlink()  # removing it is a step, which would shift the others
        before = ciphertexts(roost)
        if not dies_at(step, roost, *ROTATE):
            break
        changed.add(ciphertexts(roost) != before)
        assert opened(roost) == secrets

    assert changed == {False, True}, "it should have been killed both before and after its commit"
    assert opened(roost) == secrets


def test_a_key_that_a_crash_left_staged_is_never_thrown_away(own_roost, model):
    roost = own_roost()
    plant_secrets(roost, model)
    roost.stop()
    secrets, key_file = opened(roost), roost.data / KEY_FILE
    (roost.data / NEXT_KEY_FILE).write_text("staged, but never committed")
    assert rotate(roost)[0] == 0
    key_file.rename(roost.data / NEXT_KEY_FILE)
    next(roost.data.glob("*retired*")).rename(key_file)

    assert rotate(roost)[0] == 0

    assert opened(roost) == secrets


def test_a_damaged_secret_is_named_and_nothing_changes(own_roost, model):
    roost = own_roost()
    plant_secrets(roost, model)
    damaged = UUID(roost.provider(model)["id"])
    roost.stop()
    with transaction(roost) as tx:
        tx.execute(
            model_providers.update().where(model_providers.c.id == damaged).values(encrypted_api_key=b"?")
        )
    before = ciphertexts(roost), (roost.data / KEY_FILE).read_text()

    code, printed = rotate(roost)

    assert (code, f"model_providers/{damaged}" in printed) == (1, True)
    assert (ciphertexts(roost), (roost.data / KEY_FILE).read_text()) == before


@pytest.mark.both_databases
def test_more_secrets_than_a_batch_are_all_rotated(own_roost, model, monkeypatch):
    roost = own_roost(secret_key=OLD)
    for _ in range(5):
        roost.provider(model)
    roost.stop()
    monkeypatch.setattr(master_key, "BATCH", 2)
    columns, new = master_key.secret_columns(engine_of(roost)), MasterKey(NEW)

    with transaction(roost) as tx:
        master_key.rotate(tx, columns, MasterKey(OLD), new)

    assert [new.decrypt(text, row=row) for row, text in ciphertexts(roost).items()] == [model.api_key] * 5


def test_a_mistyped_data_directory_is_not_created(roost, tmp_path):
    code, printed = rotate(roost, ROOST_DATA=str(tmp_path / "typo"))

    assert (code, "no data directory" in printed, list(tmp_path.iterdir())) == (2, True, [])
