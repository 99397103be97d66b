"""A look into the database and the files of a server or a cluster, for what no route shows."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from obstore.store import S3Store

from roost.security.keys import KEY_FILE


def query(server, sql):
    url = server.environment.get("ROOST_DATABASE_URL", f"sqlite:///{server.data / 'roost.db'}")
    engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool)
    with engine.connect() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(sql)]


def rows_of(server, session, table, columns="*"):
    return query(server, f"SELECT {columns} FROM {table} WHERE session_id = '{session.id.replace('-', '')}'")


def nodes_of(server):
    return getattr(server, "nodes", [server])


def master_key(server):
    return server.environment.get("ROOST_SECRET_KEY") or (server.data / KEY_FILE).read_text().strip()


def volumes(server):
    return Path(server.environment.get("ROOST_VOLUME_DIR", server.data / "volumes"))


def in_data(server, pattern):
    """What matches in the data directory of any node."""
    return {path for node in nodes_of(server) for path in node.data.glob(pattern)}


def staging(server):
    return [*in_data(server, "drafts/*"), *volumes(server).glob(".drafts/*/*")]


def blobs(server, prefix):
    """Their contents, sorted."""
    while True:
        with suppress(FileNotFoundError):  # the sweep is at work
            if (bucket := _bucket(server)) is not None:
                keys = [found["path"] for found in bucket.list(prefix).collect()]
                return sorted(bytes(bucket.get(key).bytes()) for key in keys)
            paths = (server.data / "blobs" / prefix).rglob("*")
            return sorted(path.read_bytes() for path in paths if path.is_file())


def blob_folders(server, prefix):
    """The names of those directly under `prefix`."""
    if (bucket := _bucket(server)) is not None:
        return [Path(found).name for found in bucket.list_with_delimiter(prefix)["common_prefixes"]]
    return [path.name for path in (server.data / "blobs" / prefix).glob("*")]


def _bucket(server):
    if not (url := server.environment.get("ROOST_BLOB_URL")):
        return None
    config = {name.lower(): value for name, value in server.environment.items() if name.startswith("AWS_")}
    wanted = ("aws_endpoint_url", "aws_region", "aws_access_key_id", "aws_secret_access_key")
    return S3Store.from_url(
        url, config={name: config[name] for name in wanted}, client_options={"allow_http": True}
    )
