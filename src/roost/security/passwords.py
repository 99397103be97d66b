"""Password hashing with Argon2id."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from roost.protocol.text import normalized

# OWASP's recommended cost. With two threads, a burst of sign-ins takes at most 38 MiB.
_hasher = PasswordHasher(time_cost=2, memory_cost=19 * 1024, parallelism=1)
_threads = ThreadPoolExecutor(2, thread_name_prefix="roost-password")


def _normalized(password: str) -> str:
    # Keyboards and input methods differ in how they encode the same characters.
    return normalized("NFKC", password, "A password")


async def hash_password(password: str) -> str:
    return await asyncio.wrap_future(_threads.submit(_hasher.hash, _normalized(password)))


async def verify_password(password: str, stored: str | None) -> bool:
    """Takes as long with no stored hash as with one, so the time does not tell who has an account."""
    if stored is None:
        await hash_password(password)
        return False
    try:
        return await asyncio.wrap_future(_threads.submit(_hasher.verify, stored, _normalized(password)))
    except VerifyMismatchError:
        return False
