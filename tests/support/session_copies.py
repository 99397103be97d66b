"""Many sessions, made in the database, which is far quicker than through the API."""

from uuid import UUID

from roost.log.tables import events, sessions
from roost.protocol.base import new_id
from support.tenants import transaction


def copies_of(server, session, count):
    """Adds sessions with the same agent, name and log as an idle one. Returns their ids."""
    ids = [new_id() for _ in range(count)]
    with transaction(server) as tx:
        row = tx.execute(sessions.select().filter_by(id=UUID(session.id))).one()._asdict()
        log = tx.execute(events.select().filter_by(session_id=UUID(session.id))).all()
        tx.execute(sessions.insert(), [row | {"id": each} for each in ids])
        tx.execute(events.insert(), [event._asdict() | {"session_id": each} for each in ids for event in log])
    return [str(each) for each in ids]
