"""A look into a server's database, for what no route shows."""

import sqlalchemy as sa


def query(server, sql):
    url = server.environment.get("ROOST_DATABASE_URL", f"sqlite:///{server.data / 'roost.db'}")
    engine = sa.create_engine(url.replace("postgresql://", "postgresql+psycopg://"), poolclass=sa.NullPool)
    with engine.connect() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(sql)]


def rows_of(server, session, table, columns="*"):
    return query(server, f"SELECT {columns} FROM {table} WHERE session_id = '{session.id.replace('-', '')}'")
