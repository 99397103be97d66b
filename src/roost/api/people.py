"""The signed-in user."""

from fastapi import Response

from roost.api import responses
from roost.api.auth import Person
from roost.api.responses import json, no_content
from roost.api.services import Use
from roost.protocol.people import Me, MePatch, PasswordChange
from roost.security.passwords import hash_password
from roost.store.database import Tx
from roost.workspace import passwords, people

router = responses.router("/v1", "People")


@router.get("/me", response_model=Me)
async def get_me(user: Person, use: Use) -> Response:
    return json(await use.database.read(lambda tx: people.me(tx, user.id)))


@router.patch("/me", response_model=Me)
async def update_me(user: Person, use: Use, body: MePatch) -> Response:
    return json(await use.database.write(lambda tx: people.rename(tx, user, body.display_name)))


@router.put("/me/password", status_code=204)
async def change_password(user: Person, use: Use, body: PasswordChange) -> Response:
    """Ends the user's other logins, and the session tokens that they minted."""
    max_attempts = use.settings.max_sign_in_attempts
    proof = await passwords.check_current(use.database, user, body.current_password, max_attempts)
    password_hash = await hash_password(body.new_password)

    def change(tx: Tx) -> None:
        passwords.change(tx, user, proof, password_hash)
        use.live.evict(tx, user.id)

    await use.database.write(change)
    return no_content()
