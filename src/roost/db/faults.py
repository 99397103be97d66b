"""Failures of storage that are no fault of the work that met them."""

from collections.abc import Callable

import sqlalchemy as sa

from roost.protocol.errors import Unavailable

_FULL = "The database's disk is full."
_LOCKED = "Another program holds a lock on the database."
_UNREACHABLE = "The database cannot be reached."


class StorageFault(Unavailable):
    """With `can_repeat`, nothing of the transaction was kept, and the cause is one that passes."""

    def __init__(self, message: str, *, can_repeat: bool) -> None:
        super().__init__(message)
        self.can_repeat = can_repeat


class FilesFault(StorageFault):
    """The bucket or a shared mount is out of reach, or refuses."""

    def __init__(self, message: str) -> None:
        super().__init__(message, can_repeat=False)


Report = Callable[[object, FilesFault], None]  # given the place that failed


def storage_fault(error: BaseException, *, committing: bool = False) -> StorageFault | None:
    if not isinstance(error, sa.exc.OperationalError):
        lost = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
        return StorageFault(_UNREACHABLE, can_repeat=not committing) if lost else None
    if name := getattr(error.orig, "sqlite_errorname", None):
        return _of_sqlite(name)
    state = getattr(error.orig, "sqlstate", None)
    if state == "53100":
        return StorageFault(_FULL, can_repeat=not committing)
    if state == "55P03":
        return StorageFault(_LOCKED, can_repeat=not committing)
    if state is None or state.startswith(("08", "57P")):
        # A commit may have arrived although its answer did not.
        return StorageFault(_UNREACHABLE, can_repeat=not committing)
    return None


def _of_sqlite(name: str) -> StorageFault | None:
    if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE"):
        return StorageFault(_FULL, can_repeat=True)
    if name.startswith("SQLITE_BUSY"):
        return StorageFault(_LOCKED, can_repeat=True)
    if name.startswith(("SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
        return StorageFault(f"The database's files cannot be used ({name}).", can_repeat=False)
    return None


IntegrityError = sa.exc.IntegrityError


def breaks_a_reference(error: IntegrityError) -> bool:
    return (
        getattr(error.orig, "sqlite_errorname", None) == "SQLITE_CONSTRAINT_FOREIGNKEY"
        or getattr(error.orig, "sqlstate", None) == "23503"
    )
