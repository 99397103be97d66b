"""The imports that Python answers: sleep, links and HTTP."""

import logging
import posixpath
import struct
from collections.abc import Callable
from dataclasses import dataclass

from wasmtime import Caller, Func, Global, Instance, Memory, Store, Val

from roost.tools.functions.wasm.run import Run

WASI = "wasi_snapshot_preview1"
HTTP = "subako_http"

_EFAULT, _EINVAL, _ENOTSUP = 21, 28, 58
_OUT_OF_RANGE, _NO_ANSWER, _WRONG_LENGTH = -1, -2, -3
_SUBSCRIPTION = struct.Struct("<QB7xI4xQ8xH6x")  # userdata, type, clock or descriptor, timeout, flags
_EVENT = struct.Struct("<QHB5xQ8x")  # userdata, error, type, bytes ready
_CLOCK = 0
_MAX_SUBSCRIPTIONS = 1024
_MAX_PATH_BYTES = 4096
_MAX_SLEEP_SECS = 3600  # beyond any call's deadline

log = logging.getLogger(__name__)


class _OutOfRange(Exception):
    pass


class Gate:
    """An instance of gate.wat."""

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
    _answer: bytes | None = None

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

    def lend(self) -> None:
        self.gate["bytes_left"], self.gate["files_left"] = self.run.allowance.bytes, self.run.allowance.files

    def reclaim(self) -> None:
        self.run.allowance.bytes, self.run.allowance.files = self.gate["bytes_left"], self.gate["files_left"]

    def poll_oneoff(self, caller: Caller, source: int, target: int, count: int, out: int) -> int:
        """WASI's own would sleep through a halt. Files and the standard streams are always ready."""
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
        """A volume holds no links: a harmless one can be renamed into one that leads out."""
        target = _read(caller, to, min(to_size, _MAX_PATH_BYTES))
        folder = posixpath.dirname(_read(caller, at, min(at_size, _MAX_PATH_BYTES)))
        if posixpath.normpath(posixpath.join(folder, target)).split(b"/")[0] in (b"", b".."):
            self.run.halt("The function tried to make a symbolic link that leads out of the volume.")
        return _ENOTSUP

    def path_link(self, *_: object) -> int:
        return _ENOTSUP

    def request(self, caller: Caller, start: int, size: int) -> int:
        self._answer = None
        _memory(caller, start, size)
        # One byte past the limit is enough to have the request refused.
        request = _read(caller, start, min(size, self.run.max_output_bytes + 1))
        self.reclaim()
        try:
            self._answer = self.run.http(request)
        finally:
            self.lend()
        return len(self._answer)

    def read_response(self, caller: Caller, start: int, size: int) -> int:
        if self._answer is None:
            return _NO_ANSWER
        if size != len(self._answer):
            return _WRONG_LENGTH
        _write(caller, start, self._answer)
        self._answer = None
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
