"""The doctor's checks of what nodes share."""

import stat
from datetime import timedelta

import sqlalchemy as sa

from roost.admin.findings import Finding, space
from roost.runtime.cluster.tables import nodes
from roost.settings import Settings
from roost.storage import storage_identity
from roost.storage.storage import Storage
from roost.storage.storage_identity import Place
from roost.storage.stored_files import Kind

VALKEY_SECS = 2


def place(kind: Kind, settings: Settings, places: Storage, engine: sa.Engine) -> Finding:
    with engine.connect() as connection:
        marker = storage_identity.recorded(connection).get(kind)
    found = Place.of(kind, settings, places)
    if marker:
        found.need(marker)
    if found.is_shared:
        found.try_out()
    if mount := settings.blob_dir if kind == "blobs" else settings.volume_dir:
        if (room := space(mount)).status != "ok":
            return room
        if mount.stat().st_mode & stat.S_IRWXO:
            return Finding("warning", "Other users have access. Close it with chmod o-rwx.", [str(mount)])
    return Finding("ok", f"{found.store.name} can be written, read and cleared.")


def valkey(url: str) -> Finding:
    """Its errors name the host, and never the password."""
    try:
        from valkey import Valkey, ValkeyError
    except ImportError:
        return Finding("failed", 'A cluster needs more packages. Install Roost with the extra "cluster".')
    try:
        with Valkey.from_url(url, socket_connect_timeout=VALKEY_SECS, socket_timeout=VALKEY_SECS) as server:
            server.publish("roost:doctor", "")
    except (ValueError, TypeError):
        return Finding("failed", "ROOST_VALKEY_URL must look like redis://:PASSWORD@HOST:6379.")
    except ValkeyError as error:
        return Finding("failed", "Live output is late until Valkey can be used.", [str(error)])
    return Finding("ok", "It answers, and lets this user publish.")


def workers(settings: Settings, engine: sa.Engine) -> Finding:
    alive = nodes.c.alive_at > sa.func.clock_timestamp() - timedelta(seconds=settings.node_lease_secs)
    with engine.connect() as connection:
        names = connection.scalars(sa.select(nodes.c.name).where(alive).order_by(nodes.c.name)).all()
    if not names:
        return Finding("warning", "No worker is running, so no run goes on.")
    return Finding("ok", f"Running: {len(names)}", names)
