"""Invitations. Each is accepted once: with its link, or by single sign-on at its address."""

from datetime import timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Database, Tx
from roost.db.paging import PageQuery, page
from roost.identity import audit, logins, organization, people, workspaces
from roost.identity.callers import UserCaller, Via, absent
from roost.identity.tables import invitation_workspaces, invitations, organizations
from roost.identity.tables import workspaces as workspace_rows
from roost.log.deletions import is_kept
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict, InvalidRequest, Unauthorized
from roost.protocol.people import Invitation, InvitationPreview, Join, NewInvitation, WorkspaceRole
from roost.security import tokens
from roost.security.passwords import hash_password

LIFETIME = timedelta(days=7)
_PENDING = invitations.c.accepted_at.is_(None)


def listed(tx: Tx, only_pending: bool, query: PageQuery) -> Page[Invitation]:
    select = invitations.select().where(_PENDING if only_pending else sa.true())
    return page(tx, select, invitations.c.id, query, lambda row: _invitation(tx, row))


def create(tx: Tx, user: UserCaller, new: NewInvitation) -> tuple[Invitation, str]:
    """Returns the invitation, and the token of its link."""
    organization.lock_as_admin(tx, user, "invitation.manage")
    if people.member_with(tx, new.email):
        raise Conflict("This address is already a member's.")
    _check_workspaces(tx, new.workspaces)
    invitation_id, folded = new_id(), people.fold_email(new.email)
    # An expired invitation is replaced, so that inviting again always works.
    tx.execute(invitations.delete().where(invitations.c.folded_email == folded, ~_unexpired()))
    row = {"id": invitation_id, "email": new.email, "folded_email": folded, "role": new.role}
    if not tx.insert_if_absent(
        invitations, row | {"issued_by": user.id, "created_at": now(), "expires_at": now()}
    ):
        raise Conflict("This address already has an invitation. Renew or revoke that one.")
    for each in new.workspaces:
        tx.execute(invitation_workspaces.insert().values(invitation_id=invitation_id, **dict(each)))
    audit.record(tx, user, "invitation_created", ("invitation", invitation_id), None, role=new.role)
    return _issue(tx, user, invitation_id)


def renew(tx: Tx, user: UserCaller, invitation_id: UUID) -> tuple[Invitation, str]:
    organization.lock_as_admin(tx, user, "invitation.manage")
    audit.record(tx, user, "invitation_renewed", ("invitation", invitation_id), None)
    return _issue(tx, user, invitation_id)


def revoke(tx: Tx, user: UserCaller, invitation_id: UUID) -> None:
    organization.lock_as_admin(tx, user, "invitation.manage")
    if not tx.execute(invitations.delete().where(invitations.c.id == invitation_id, _PENDING)).rowcount:
        raise absent("pending invitation")
    audit.record(tx, user, "invitation_revoked", ("invitation", invitation_id), None)


def preview(tx: Tx, token: str) -> InvitationPreview:
    row = _with_token(tx, token)
    name = tx.scalar(sa.select(organizations.c.name))
    return InvitationPreview(
        email=row.email, role=row.role, organization_name=name, expires_at=row.expires_at
    )


async def join(database: Database, given: Join, via: Via) -> logins.Login:
    # Checked first too, so that a stranger cannot make the server hash passwords.
    await database.read(lambda tx: _with_token(tx, given.token))
    password_hash = await hash_password(given.password)

    def finish(tx: Tx) -> logins.Login:
        organization.lock(tx)
        user_id = _accept(tx, _with_token(tx, given.token), via)
        people.update(tx, user_id, password_hash=password_hash)
        if given.display_name:
            people.update(tx, user_id, display_name=given.display_name)
        return logins.begin(tx, user_id, via, "invitation")

    return await database.write(finish)


def accept_for(tx: Tx, verified_email: str, via: Via) -> UUID | None:
    """Returns the new member, or None if the address is not invited. Lock the organization first."""
    invited = invitations.c.folded_email == people.fold_email(verified_email)
    row = tx.execute(invitations.select().where(invited, _unexpired())).first()
    return None if row is None else _accept(tx, row, via)


def drop_for(tx: Tx, email: str) -> None:
    """Deletes the invitation of someone who joined in another way, since its link opens their account."""
    tx.execute(invitations.delete().where(invitations.c.folded_email == people.fold_email(email)))


def _accept(tx: Tx, invitation: Any, via: Via) -> UUID:
    spent = {"accepted_at": now(), "folded_email": None, "secret_hash": None}
    tx.execute(invitations.update().where(invitations.c.id == invitation.id).values(spent))
    user_id = people.ensure_user(tx, invitation.email)
    newcomer = audit.Visitor(user_id, via)
    organization.add(tx, newcomer, user_id, invitation.role, invitation.id)
    for each in _workspaces_of(tx, invitation.id):
        workspaces.add_member(tx, newcomer, each.workspace_id, user_id, each.role)
    return user_id


def _issue(tx: Tx, user: UserCaller, invitation_id: UUID) -> tuple[Invitation, str]:
    token = tokens.new_secret()
    row = tx.execute(
        invitations.update()
        .where(invitations.c.id == invitation_id, _PENDING)
        .values(secret_hash=tokens.digest(token), issued_by=user.id, expires_at=now() + LIFETIME)
        .returning(invitations)
    ).first()
    if row is None:
        raise absent("pending invitation")
    return _invitation(tx, row), token


def _with_token(tx: Tx, token: str) -> Any:
    valid = invitations.select().where(invitations.c.secret_hash == tokens.digest(token), _unexpired())
    if (row := tx.execute(valid).first()) is None:
        raise Unauthorized(
            "This invitation is wrong, used or out of date. Ask an administrator for a new link."
        )
    return row


def _unexpired() -> sa.ColumnElement[bool]:
    return invitations.c.expires_at > now()


def _check_workspaces(tx: Tx, wanted: list[WorkspaceRole]) -> None:
    ids, column = {each.workspace_id for each in wanted}, workspace_rows.c.id
    if len(ids) < len(wanted):
        raise InvalidRequest("workspaces: one workspace is named twice")
    if unknown := ids.difference(
        tx.execute(sa.select(column).where(column.in_(ids), is_kept(column))).scalars()
    ):
        raise InvalidRequest(f"workspaces: there is no workspace {min(unknown)}")


def _workspaces_of(tx: Tx, invitation_id: UUID) -> list[WorkspaceRole]:
    select = invitation_workspaces.select().filter_by(invitation_id=invitation_id).order_by("workspace_id")
    return [WorkspaceRole.model_validate(row, from_attributes=True) for row in tx.execute(select)]


def _invitation(tx: Tx, row: Any) -> Invitation:
    return Invitation(workspaces=_workspaces_of(tx, row.id), **row._asdict())
