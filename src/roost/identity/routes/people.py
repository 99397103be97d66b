"""The signed-in user."""

from fastapi import Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import UserDep
from roost.http.dependencies import ServicesDep
from roost.http.responses import json, no_content
from roost.identity import passwords, people
from roost.protocol.people import Me, MePatch, PasswordChange
from roost.security.passwords import hash_password

router = responses.router("/v1", "People")


@router.get("/me", response_model=Me)
async def get_me(user: UserDep, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: people.me(tx, user.id)))


@router.patch("/me", response_model=Me)
async def update_me(user: UserDep, services: ServicesDep, body: MePatch) -> Response:
    return json(await services.database.write(lambda tx: people.rename(tx, user, body.display_name)))


@router.put("/me/password", status_code=204)
async def change_password(user: UserDep, services: ServicesDep, body: PasswordChange) -> Response:
    """Ends the user's other logins, and the session tokens that they minted."""
    max_attempts = services.settings.max_sign_in_attempts
    proof = await passwords.check_current(services.database, user, body.current_password, max_attempts)
    password_hash = await hash_password(body.new_password)

    def change(tx: Tx) -> None:
        passwords.change(tx, user, proof, password_hash)
        services.live.evict(tx, user.id)

    await services.database.write(change)
    return no_content()
