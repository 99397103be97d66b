"""A login lasts from signing in to signing out, and issues short-lived access tokens."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity import audit
from roost.identity.callers import UserCaller, Via
from roost.identity.tables import access_tokens, logins, session_tokens, sso_identities
from roost.log.tables import sessions
from roost.protocol.base import new_id, now
from roost.protocol.errors import Unauthorized
from roost.protocol.people import AccessToken
from roost.security import tokens

ACCESS_LIFETIME = timedelta(hours=1)
LOGIN_LIFETIME = timedelta(days=30)
SCRIPT_LIFETIME = timedelta(days=365)
# Short, because Roost learns that the provider has disabled someone only when they next sign in.
SSO_LIFETIME = timedelta(hours=24)


@dataclass(frozen=True, slots=True)
class Login:
    access: AccessToken
    refresh_secret: str = field(repr=False)
    lifetime: timedelta


def begin(tx: Tx, user_id: UUID, via: Via, method: str, lifetime: timedelta = LOGIN_LIFETIME) -> Login:
    secret = tokens.new_secret()
    login_id = _insert(tx, user_id, tokens.digest(secret), now() + lifetime)
    audit.record(tx, audit.Visitor(user_id, via), "login", ("user", user_id), None, method=method)
    return Login(_issue(tx, login_id, now() + ACCESS_LIFETIME), secret, lifetime)


def record_refusal(tx: Tx, user_id: UUID | None, via: Via, method: str, reason: str) -> None:
    """`user_id` is the account that was tried. Nothing shows that its owner was the one who tried."""
    subject = ("user", user_id) if user_id else None
    audit.record(tx, audit.Visitor(None, via), "login_refused", subject, None, method=method, reason=reason)


def begin_for_script(tx: Tx, user_id: UUID) -> AccessToken:
    """A script has no cookie with which to renew its token, so the token is long-lived."""
    expires_at = now() + SCRIPT_LIFETIME
    login_id = _insert(tx, user_id, None, expires_at)
    audit.record(tx, audit.Operator(), "login", ("user", user_id), None, method="bootstrap")
    return _issue(tx, login_id, expires_at)


def refresh(tx: Tx, secret: str) -> AccessToken:
    """The secret and the earlier tokens stay valid, since several tabs share one login."""
    login = tx.execute(
        logins.select()
        .where(logins.c.refresh_hash == tokens.digest(secret), logins.c.expires_at > now())
        .with_for_update(read=True)
    ).first()
    if login is None:
        raise Unauthorized("You are not signed in.")
    return _issue(tx, login.id, min(now() + ACCESS_LIFETIME, login.expires_at))


def end(tx: Tx, user: UserCaller) -> None:
    tx.execute(logins.delete().where(logins.c.id == user.login_id))
    audit.record(tx, user, "logout", ("user", user.id), None)


def end_all(tx: Tx, user_id: UUID, *, but: UUID | None = None) -> int:
    """Also ends the person's session tokens, since any login may have made them."""
    end_session_tokens(tx, user_id)
    return tx.execute(logins.delete().where(logins.c.user_id == user_id, logins.c.id != but)).rowcount


def end_session_tokens(tx: Tx, user_id: UUID, workspace_id: UUID | None = None) -> None:
    """Ends the session tokens that the person created in one workspace, or in all."""
    minted = session_tokens.delete().filter_by(issuer_id=user_id)
    if workspace_id:
        in_workspace = sessions.c.id == session_tokens.c.session_id, sessions.c.workspace_id == workspace_id
        minted = minted.where(sa.exists().where(*in_workspace))
    tx.execute(minted)


def uses_sso(tx: Tx, user_id: UUID) -> bool:
    return bool(tx.scalar(sa.select(sa.exists().where(sso_identities.c.user_id == user_id))))


def sso_deadline(tx: Tx, user: UserCaller) -> datetime | None:
    """The latest expiry of a single sign-on user's new token: their login's end, and within a day."""
    if not uses_sso(tx, user.id):
        return None
    login_ends: datetime | None = tx.scalar(sa.select(logins.c.expires_at).filter_by(id=user.login_id))
    return min(login_ends or now(), now() + SSO_LIFETIME)


def shorten_to_sso_lifetime(tx: Tx, user_id: UUID) -> None:
    """Shortens the logins that began with a password, and the session tokens that they created.

    A script's login stays, since it has no browser to send to the provider.
    """
    end = now() + SSO_LIFETIME
    in_browsers = logins.update().where(logins.c.user_id == user_id, logins.c.refresh_hash.is_not(None))
    tx.execute(in_browsers.where(logins.c.expires_at > end).values(expires_at=end))
    minted = session_tokens.update().filter_by(issuer_id=user_id)
    tx.execute(minted.where(session_tokens.c.expires_at > end).values(expires_at=end))


def purge_expired(tx: Tx) -> None:
    for table in (logins, access_tokens):
        tx.execute(table.delete().where(table.c.expires_at <= now()))


def _insert(tx: Tx, user_id: UUID, refresh_hash: bytes | None, expires_at: datetime) -> UUID:
    login_id = new_id()
    tx.execute(
        logins.insert().values(
            id=login_id, user_id=user_id, refresh_hash=refresh_hash, created_at=now(), expires_at=expires_at
        )
    )
    return login_id


def _issue(tx: Tx, login_id: UUID, expires_at: datetime) -> AccessToken:
    secret = tokens.new_secret(tokens.USER)
    tx.execute(
        access_tokens.insert().values(
            secret_hash=tokens.digest(secret), login_id=login_id, expires_at=expires_at
        )
    )
    return AccessToken(access_token=secret, expires_at=expires_at)
