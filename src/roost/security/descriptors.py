"""The process's limit on open files, and the parts of it that clients may take."""

import errno
import os
import resource

OUT_OF_FILES = (errno.EMFILE, errno.ENFILE)
MOST = 1024 * 1024  # where the hard limit is infinite


def raise_limit() -> None:
    """The usual soft limit is 1,024, which a thousand streams or four sandboxes would use up."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST if hard == resource.RLIM_INFINITY else hard
    while wanted > soft != resource.RLIM_INFINITY:
        try:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            return
        except (ValueError, OSError):  # macOS has a lower limit of its own
            wanted //= 2


def are_used_up() -> bool:
    try:
        os.close(os.open(os.devnull, os.O_RDONLY))
    except OSError as error:
        return error.errno in OUT_OF_FILES
    return False


def for_connections() -> int:
    """How many clients may connect. The other files are for the database, storage, models and tools."""
    return _limit() * 3 // 4


def for_streams() -> int:
    """How many event streams may be open. Fewer than connections, so that other requests get one."""
    return _limit() // 2


def _limit() -> int:
    soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return MOST if soft == resource.RLIM_INFINITY else soft
