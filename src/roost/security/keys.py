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
        source, secret = str(path), _read_key_file(path, may_create=fingerprint is None)
    if fingerprint is None and len(secret) < MIN_KEY_CHARS:
        raise MasterKeyError(
            f"The master key in {source} is shorter than {MIN_KEY_CHARS} characters. "
            "Make one with: openssl rand -hex 32"
        )
    key = MasterKey(secret)
    if fingerprint not in (None, key.fingerprint):
        raise MasterKeyError(
            f"The master key in {source} is not the one that this database's secrets are encrypted under. "
            f"Put the original key in ROOST_SECRET_KEY, or unset that and restore {settings.data / KEY_FILE}."
        )
    return key


def _read_key_file(path: Path, *, may_create: bool) -> str:
    try:
        if may_create and not path.exists():
            _create_key_file(path)
        return path.read_text(encoding="utf-8-sig").strip()
    except FileNotFoundError:
        raise MasterKeyError(
            "The master key that this database's secrets are encrypted under is missing. "
            f"Set ROOST_SECRET_KEY to it, or restore {path}."
        ) from None
    except (OSError, UnicodeError) as error:
        raise MasterKeyError(f"The master key file {path} cannot be used: {error}") from None


def _create_key_file(path: Path) -> None:
    # A temporary file has mode 0600. Linking it shows it whole or not at all, and never replaces a key.
    with tempfile.NamedTemporaryFile("w", dir=path.parent, prefix=f".{path.name}.") as draft:
        draft.write(secrets.token_hex(32) + "\n")
        draft.flush()
        os.fsync(draft.fileno())
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)
    directory = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)
