import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from roost.security.keys import KEY_FILE, MasterKey, MasterKeyError, load_master_key
from roost.settings import Settings

PHRASE = "a phrase that is long enough"


def test_a_secret_decrypts_only_in_its_own_row_under_its_own_key():
    key = MasterKey(PHRASE)
    stored = key.encrypt("sk-秘密", row="providers/1")

    assert b"sk-" not in stored
    assert MasterKey(PHRASE).decrypt(stored, row="providers/1") == "sk-秘密"
    with pytest.raises(MasterKeyError, match="another row"):
        key.decrypt(stored, row="providers/2")
    with pytest.raises(MasterKeyError, match="another master key"):
        MasterKey(PHRASE + "!").decrypt(stored, row="providers/1")


def test_equal_secrets_are_stored_differently():
    key = MasterKey(PHRASE)

    assert key.encrypt("same", row="a") != key.encrypt("same", row="a")


def test_any_altered_or_missing_byte_is_noticed():
    key = MasterKey(PHRASE)
    stored = key.encrypt("secret", row="a")

    for at in range(len(stored)):
        for damaged in (stored[:at], stored[:at] + bytes([stored[at] ^ 1]) + stored[at + 1 :]):
            with pytest.raises(MasterKeyError):
                key.decrypt(damaged, row="a")


def test_first_starts_that_race_agree_on_one_private_key_file(tmp_path):
    with ThreadPoolExecutor(8) as threads:
        keys = list(threads.map(lambda _: load_master_key(Settings(data=tmp_path), None), range(8)))

    assert len({key.fingerprint for key in keys}) == 1
    assert [path.name for path in tmp_path.iterdir()] == [KEY_FILE]
    assert stat.S_IMODE((tmp_path / KEY_FILE).stat().st_mode) == 0o600


def test_a_key_from_the_environment_is_not_written_to_disk(tmp_path):
    load_master_key(Settings(data=tmp_path, secret_key=PHRASE), None)

    assert list(tmp_path.iterdir()) == []


def test_a_key_can_move_between_the_file_and_the_environment(tmp_path):
    first = load_master_key(Settings(data=tmp_path), None)
    text = (tmp_path / KEY_FILE).read_text()
    from_environment = load_master_key(Settings(data=tmp_path, secret_key=text), first.fingerprint)
    (tmp_path / KEY_FILE).write_text(text, encoding="utf-8-sig", newline="\r\n")
    from_notepad = load_master_key(Settings(data=tmp_path), first.fingerprint)

    stored = first.encrypt("secret", row="a")
    assert from_environment.decrypt(stored, row="a") == from_notepad.decrypt(stored, row="a") == "secret"


def test_a_lost_key_file_is_reported_and_not_replaced(tmp_path):
    with pytest.raises(MasterKeyError, match=r"missing\. Set ROOST_SECRET_KEY"):
        load_master_key(Settings(data=tmp_path), MasterKey(PHRASE).fingerprint)

    assert list(tmp_path.iterdir()) == []


def test_a_wrong_key_is_refused_without_being_quoted(tmp_path):
    with pytest.raises(MasterKeyError, match="ROOST_SECRET_KEY is not the one") as refused:
        load_master_key(Settings(data=tmp_path, secret_key="hunter2"), MasterKey(PHRASE).fingerprint)

    assert "hunter2" not in str(refused.value)


def test_a_short_first_key_is_refused(tmp_path):
    with pytest.raises(MasterKeyError, match="shorter than 16"):
        load_master_key(Settings(data=tmp_path, secret_key="hunter2"), None)
