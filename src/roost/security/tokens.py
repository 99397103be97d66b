"""Bearer secrets. Only their hashes are stored."""

import hashlib
import secrets

API_KEY = "sbk_ak_"
USER = "sbk_at_"
SESSION = "sbk_st_"


def new_secret(prefix: str = "") -> str:
    return prefix + secrets.token_hex(32)


def digest(secret: str) -> bytes:
    """A fast hash is enough: 256 random bits cannot be guessed, however cheap a guess is."""
    return hashlib.sha256(secret.encode()).digest()
