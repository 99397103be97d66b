"""The master key, under which every stored secret is encrypted."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from roost.settings import Settings

KEY_FILE = "secret.key"
NEXT_KEY_FILE = "secret.key.next"
MIN_KEY_CHARS = 16
_FORMAT = b"\x01"
_NONCE_BYTES = 12


class MasterKeyError(Exception):
    """The key is missing, unusable or not the right one. The message is for the administrator."""


class MasterKey:
    """AES-256-GCM. A ciphertext begins with its key's fingerprint, so a rotation can tell old from new."""

    def __init__(self, secret: str) -> None:
        # A slow derivation, since the secret may be a phrase that a person chose.
        derived = Scrypt(b"roost master key", length=40, n=2**14, r=8, p=1).derive(os.fsencode(secret))
        self._cipher = AESGCM(derived[:32])
        self.fingerprint = derived[32:]
        self._header = _FORMAT + self.fingerprint

    def encrypt(self, text: str, *, row: str) -> bytes:
        """`row` names where the result is kept. Copied anywhere else, it does not decrypt."""
        nonce = os.urandom(_NONCE_BYTES)
        return self._header + nonce + self._cipher.encrypt(nonce, text.encode(), self._header + row.encode())

    def decrypt(self, stored: bytes, *, row: str) -> str:
        if not stored.startswith(self._header):
            raise MasterKeyError(f"The secret of {row} was encrypted under another master key.")
        body = stored.removeprefix(self._header)
        nonce, ciphertext = body[:_NONCE_BYTES], body[_NONCE_BYTES:]
        try:
            return self._cipher.decrypt(nonce, ciphertext, self._header + row.encode()).decode()
        except (InvalidTag, ValueError):
            raise MasterKeyError(f"The secret of {row} was altered, or copied from another row.") from None


def load_master_key(settings: Settings, fingerprint: bytes | None) -> MasterKey:
    """`fingerprint` is the one that the database recorded, or None if it has never had a key."""
    if settings.secret_key is not None:
        source, secret = "ROOST_SECRET_KEY", settings.secret_key.get_secret_value().strip()
    else:
        path = settings.data / KEY_FILE
        source, secret = str(path), read_key_file(path, may_create=fingerprint is None)
    if fingerprint is None:
        check_length(secret, source)
    key = MasterKey(secret)
    if fingerprint is None or fingerprint == key.fingerprint:
        return key
    if rotated := _rotated_key(settings, fingerprint, key):
        return rotated
    raise MasterKeyError(
        f"The master key in {source} is not the one that this database's secrets are encrypted under. "
        f"Put the right key in ROOST_SECRET_KEY, or unset that and restore {settings.data / KEY_FILE}. "
        "After a rotation, that is the new key."
    )


def check_length(secret: str, source: str) -> None:
    if len(secret) < MIN_KEY_CHARS:
        raise MasterKeyError(
            f"The master key in {source} is shorter than {MIN_KEY_CHARS} characters. "
            "Make one with: openssl rand -hex 32"
        )


def generate_secret() -> str:
    return secrets.token_hex(32)


def stage_key_file(data: Path, secret: str, current: MasterKey) -> None:
    """Puts the next key on disk, as it must be before anything is encrypted under it."""
    path, staged = data / KEY_FILE, data / NEXT_KEY_FILE
    if path.is_symlink():
        raise MasterKeyError(
            f"{path} is a link to a key that is kept elsewhere. "
            "Give that key in ROOST_SECRET_KEY and the new one in ROOST_NEW_SECRET_KEY."
        )
    if MasterKey(read_key_file(path)).fingerprint != current.fingerprint:
        raise MasterKeyError(f"The master key is in {staged}, and could not replace {path}. Move it there.")
    for leftover in (staged, *data.glob(f".{KEY_FILE}.*")):
        leftover.unlink(missing_ok=True)
    _create_key_file(staged, secret)


def install_key_file(data: Path, old: MasterKey) -> Path:
    """Makes the staged key the key. Returns where the old one is kept, which earlier backups need."""
    retired = data / f"{KEY_FILE}.retired-{old.fingerprint.hex()}"
    _create_key_file(retired, read_key_file(data / KEY_FILE))
    (data / NEXT_KEY_FILE).replace(data / KEY_FILE)
    _sync_directory(data)
    return retired


def _rotated_key(settings: Settings, fingerprint: bytes, old: MasterKey) -> MasterKey | None:
    """The key of a rotation that reached the database, but not yet the key file or ROOST_SECRET_KEY."""
    staged = settings.data / NEXT_KEY_FILE
    if settings.secret_key is None and staged.exists():
        key = MasterKey(read_key_file(staged))
        if key.fingerprint == fingerprint:
            with contextlib.suppress(OSError):  # a read-only key file must not keep the server down
                install_key_file(settings.data, old)
            return key
    if settings.new_secret_key is not None:
        key = MasterKey(settings.new_secret_key.get_secret_value().strip())
        if key.fingerprint == fingerprint:
            return key
    return None


def read_key_file(path: Path, *, may_create: bool = False) -> str:
    try:
        if may_create and not path.exists():
            _create_key_file(path, generate_secret())
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        raise MasterKeyError(
            "The master key that this database's secrets are encrypted under is missing. "
            f"Set ROOST_SECRET_KEY to it, or restore {path}."
        ) from None
    except (OSError, UnicodeError) as error:
        raise MasterKeyError(f"The master key file {path} cannot be used: {error}") from None


def _create_key_file(path: Path, secret: str) -> None:
    # A temporary file has mode 0600. A link to it appears atomically, and never replaces a key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.") as temporary:
        temporary.write(secret + "\n")
        temporary.flush()
        os.fsync(temporary.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(temporary.name, path)
    _sync_directory(path.parent)


def _sync_directory(path: Path) -> None:
    directory = os.open(path, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
