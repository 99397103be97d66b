"""The guest's imports that Python implements: sleep, links, HTTP, and gate.wat's checks of folders."""

import logging
import os
import posixpath
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from wasmtime import Caller, Func, Global, Instance, Memory, Store, Val

from roost.features.functions.wasm.folders import HostPath, OpenFolders, may_make, may_move
from roost.features.functions.wasm.run import Run
from roost.features.functions.wasm.write_quota import OUT_OF_ROOM
from roost.protocol.volume import ENTRY_BYTES, MAX_DEPTH

WASI = "wasi_snapshot_preview1"
HTTP = "subako_http"
FOLDERS = "folders"  # for gate.wat and meter.wat, and not for the guest

_EDQUOT, _EFAULT, _EINVAL, _ENAMETOOLONG, _ENOTSUP = 19, 21, 28, 37, 58
_OUT_OF_RANGE, _NO_ANSWER, _WRONG_LENGTH = -1, -2, -3
_SUBSCRIPTION = struct.Struct("<QB7xI4xQ8xH6x")  # userdata, type, clock or descriptor, timeout, flags
_EVENT = struct.Struct("<QHB5xQ8x")  # userdata, error, type, bytes ready
_CLOCK = 0
_MAX_SUBSCRIPTIONS = 1024
_MAX_PATH_BYTES = 4096
_MAX_SLEEP_SECS = 3600  # beyond any call's deadline
_TOO_DEEP = f"The function tried to nest folders more than {MAX_DEPTH} deep."

log = logging.getLogger(__name__)


class _OutOfRange(Exception):
    pass


class Gate:
    """An instance of gate.wat, which wraps WASI's writes and counts them against the quota."""

    def __init__(self, store: Store, instance: Instance) -> None:
        self._store = store
        self.exports = instance.exports(store)

    def __getitem__(self, name: str) -> int:
        return int(self._global(name).value(self._store))

    def __setitem__(self, name: str, value: int) -> None:
        self._global(name).set_value(self._store, Val.i64(value))

    def _global(self, name: str) -> Global:
        found = self.exports[name]
        assert isinstance(found, Global)
        return found

    def now(self, caller: Caller, clock: int) -> int:
        ask = self.exports["now"]
        assert isinstance(ask, Func)
        return int(ask(caller, clock))


@dataclass
class Host:
    run: Run
    gate: Gate
    _response: bytes | None = None
    _folders: OpenFolders = field(init=False)

    def __post_init__(self) -> None:
        self._folders = OpenFolders(self.run.mounts)

    def serve(self, name: str, caller: Caller, *arguments: int) -> int:
        """Never raises: wasmtime keeps a callback's exception in a global, where any thread may find it."""
        try:
            return IMPORTS[name].method(self, caller, *(each & 0xFFFFFFFF for each in arguments))
        except _OutOfRange:
            return _OUT_OF_RANGE if IMPORTS[name].module == HTTP else _EFAULT
        except Exception:
            if not self.run.halted.is_set():
                log.exception("A function's call of %s failed", name)
                self.run.halt("The call failed inside Roost.")
            return _NO_ANSWER if IMPORTS[name].module == HTTP else _EINVAL

    def copy_quota_to_gate(self) -> None:
        self.gate["bytes_left"], self.gate["files_left"] = self.run.quota.bytes, self.run.quota.files
        self.gate["room_left"], self.gate["entry_bytes"] = self.run.quota.room, ENTRY_BYTES

    def copy_quota_from_gate(self) -> None:
        self.run.quota.bytes, self.run.quota.files = self.gate["bytes_left"], self.gate["files_left"]
        self.run.quota.room = self.gate["room_left"]

    def poll_oneoff(self, caller: Caller, source: int, target: int, count: int, out: int) -> int:
        """Replaces WASI's, whose sleep could not be interrupted.

        Files and standard streams are always ready.
        """
        if not 0 < count <= _MAX_SUBSCRIPTIONS:
            return _EINVAL
        waits = []
        for userdata, kind, clock, nanos, flags in _SUBSCRIPTION.iter_unpack(
            _read(caller, source, count * _SUBSCRIPTION.size)
        ):
            if kind == _CLOCK and clock > 3:
                return _EINVAL
            since = self.gate.now(caller, clock) if kind == _CLOCK and flags & 1 else 0
            wait = max(nanos - since, 0) if kind == _CLOCK else 0
            waits.append((wait, _EVENT.pack(userdata, 0, kind, kind != _CLOCK)))
        shortest = min(wait for wait, _ in waits)
        self.run.halted.wait(min(shortest / 1e9, _MAX_SLEEP_SECS))
        events = [event for wait, event in waits if wait == shortest]
        _write(caller, target, b"".join(events))
        _write(caller, out, struct.pack("<I", len(events)))
        return 0

    def path_symlink(self, caller: Caller, to: int, to_size: int, _: int, at: int, at_size: int) -> int:
        """A volume holds no links, since a harmless one can be moved so that it points outside."""
        target = _read(caller, to, min(to_size, _MAX_PATH_BYTES))
        folder = posixpath.dirname(_read(caller, at, min(at_size, _MAX_PATH_BYTES)))
        if posixpath.normpath(posixpath.join(folder, target)).split(b"/")[0] in (b"", b".."):
            self.run.halt("The function tried to make a symbolic link that leads out of the volume.")
        return _ENOTSUP

    def path_link(self, *_: object) -> int:
        return _ENOTSUP

    def before_mkdir(self, caller: Caller, fd: int, path: int, size: int) -> int:
        """Returns 0 to allow the call, or else an errno. So does `before_rename`."""
        if location := self._resolve(caller, fd, path, size):
            if not may_make(location):
                return self._refuse(_TOO_DEEP, _ENAMETOOLONG)
            if self.gate["room_left"] < ENTRY_BYTES and not location.is_folder():
                return self._refuse(OUT_OF_ROOM, _EDQUOT)
        return 0

    def before_rename(self, caller: Caller, *paths: int) -> int:
        source, target = self._resolve(caller, *paths[:3]), self._resolve(caller, *paths[3:])
        if source and target and not may_move(source, target):
            return self._refuse(_TOO_DEEP, _ENAMETOOLONG)
        return 0

    def after_rename(self, caller: Caller, *paths: int) -> int:
        source, target = self._resolve(caller, *paths[:3]), self._resolve(caller, *paths[3:])
        if source and target:
            self._folders.moved(source, target)
        return 0

    def after_open(self, caller: Caller, fd: int, path: int, size: int, new_fd: int) -> int:
        if location := self._resolve(caller, fd, path, size):
            self._folders.opened(new_fd, location)
        return 0

    def after_renumber(self, caller: Caller, fd: int, new_fd: int) -> int:
        self._folders.renumbered(fd, new_fd)
        return 0

    def _resolve(self, caller: Caller, fd: int, path: int, size: int) -> HostPath | None:
        if size > _MAX_PATH_BYTES:
            self.run.halt(f"The function used a folder's path of more than {_MAX_PATH_BYTES} bytes.")
            raise _OutOfRange
        return self._folders.resolve(fd, os.fsdecode(_read(caller, path, size)))

    def _refuse(self, reason: str, errno: int) -> int:
        self.run.halt(reason)
        return errno

    def request(self, caller: Caller, start: int, size: int) -> int:
        self._response = None
        _memory(caller, start, size)
        # One byte past the limit is enough to have the request refused.
        request = _read(caller, start, min(size, self.run.max_output_bytes + 1))
        self.copy_quota_from_gate()
        try:
            self._response = self.run.http(request)
        finally:
            self.copy_quota_to_gate()
        return len(self._response)

    def read_response(self, caller: Caller, start: int, size: int) -> int:
        if self._response is None:
            return _NO_ANSWER
        if size != len(self._response):
            return _WRONG_LENGTH
        _write(caller, start, self._response)
        self._response = None
        return 0


@dataclass(frozen=True, slots=True)
class Import:
    module: str
    method: Callable[..., int]
    arity: int  # each parameter is an i32, as is the result


IMPORTS = {
    "poll_oneoff": Import(WASI, Host.poll_oneoff, 4),
    "path_symlink": Import(WASI, Host.path_symlink, 5),
    "path_link": Import(WASI, Host.path_link, 7),
    "before_mkdir": Import(FOLDERS, Host.before_mkdir, 3),
    "before_rename": Import(FOLDERS, Host.before_rename, 6),
    "after_rename": Import(FOLDERS, Host.after_rename, 6),
    "after_open": Import(FOLDERS, Host.after_open, 4),
    "after_renumber": Import(FOLDERS, Host.after_renumber, 2),
    "request": Import(HTTP, Host.request, 2),
    "read_response": Import(HTTP, Host.read_response, 2),
}


def _memory(caller: Caller, start: int, size: int) -> Memory:
    memory = caller.get("memory")
    if not isinstance(memory, Memory) or start + size > memory.data_len(caller):
        raise _OutOfRange
    return memory


def _read(caller: Caller, start: int, size: int) -> bytes:
    return bytes(_memory(caller, start, size).read(caller, start, start + size))


def _write(caller: Caller, start: int, data: bytes) -> None:
    _memory(caller, start, len(data)).write(caller, data, start)
