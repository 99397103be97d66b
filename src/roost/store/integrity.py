"""Telling apart the ways in which a write can break a constraint."""

import sqlalchemy as sa

IntegrityError = sa.exc.IntegrityError


def breaks_a_reference(error: IntegrityError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorname", None) == "SQLITE_CONSTRAINT_FOREIGNKEY"
        or getattr(error.orig, "sqlstate", None) == "23503"
    )
