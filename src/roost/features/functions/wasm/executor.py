"""Runs modules in wasmtime. Each thread has one executor, which runs one module at a time."""

import re
import tempfile
import threading
from functools import cache, lru_cache, partial
from importlib.resources import files
from pathlib import Path

import wasmtime
from wasmtime import Caller, Func, FuncType, Linker, Memory, Module, Store, ValType

from roost.features.functions.wasm.compiler import new_engine
from roost.features.functions.wasm.host import FOLDERS, IMPORTS, WASI, Gate, Host
from roost.features.functions.wasm.run import Run, StaleCompilation
from roost.features.functions.wasm.write_quota import OUT_OF_ROOM
from roost.tools.failure import Failure

_GATED = (
    "fd_write",
    "fd_pwrite",
    "fd_allocate",
    "fd_filestat_set_size",
    "path_create_directory",
    "path_open",
    "path_rename",
    "fd_renumber",
)
_MAX_TABLES = 8
_MAX_TABLE_ELEMENTS = 1_000_000
_MODULES_KEPT = 32

_this_thread = threading.local()


def execute(run: Run) -> None:
    if not hasattr(_this_thread, "executor"):
        _this_thread.executor = Executor()
    _this_thread.executor.run(run)


class Executor:
    """Each has its own engine, since advancing an engine's epoch interrupts everything that runs on it.

    Compiled files are mapped into memory, so the executors share one copy of each.
    """

    def __init__(self) -> None:
        self._engine = new_engine()
        self._gate = Module.deserialize(self._engine, _compiled_wat("gate"))
        self._meter = Module.deserialize(self._engine, _compiled_wat("meter"))
        self._module = lru_cache(_MODULES_KEPT)(self._load)
        self._host: Host | None = None
        self._plain, self._gated = self._linker(), self._linker()
        for name, each in IMPORTS.items():
            signature = FuncType([ValType.i32() for _ in range(each.arity)], [ValType.i32()])
            linker = self._plain if each.module == FOLDERS else self._gated
            linker.define_func(each.module, name, signature, partial(self._serve, name), True)

    def run(self, run: Run) -> None:
        """Raises Failure unless the module succeeds.

        StaleCompilation is raised only before it has started.
        """
        module = self._module(run.compiled)
        with Store(self._engine) as store:
            store.set_wasi(_wasi(run))
            store.set_limits(run.max_memory_bytes, _MAX_TABLE_ELEMENTS, tables=_MAX_TABLES + 1)
            store.set_epoch_deadline(1)
            self._host = host = Host(run, Gate(store, self._plain.instantiate(store, self._gate)))
            host.copy_quota_to_gate()
            run.interrupt_with(self._engine.increment_epoch)
            try:
                crash = None if run.halted.is_set() else self._start(store, module, host)
            finally:
                run.interrupt_with(None)
                host.copy_quota_from_gate()
                self._host = None
            overdrawn = {1: run.quota.too_many_bytes, 2: run.quota.too_many_files, 3: OUT_OF_ROOM}
            if reason := run.reason or overdrawn.get(host.gate["overdrawn"]) or crash:
                raise Failure(reason)

    def _start(self, store: Store, module: Module, host: Host) -> str | None:
        for name in _GATED:
            self._gated.define(store, WASI, name, host.gate.exports[name])
        for name in ("onward", "spend_at", "spend_file", "need_entry", "position", "is_folder"):
            self._plain.define(store, "gate", name, host.gate.exports[name])
        try:
            exports = self._gated.instantiate(store, module).exports(store)
            memory, start = exports["memory"], exports["_start"]
            assert isinstance(memory, Memory)
            assert isinstance(start, Func)
            self._plain.define(store, "guest", "memory", memory)
            self._plain.instantiate(store, self._meter)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            return f"The module could not be started: {_cause(error)}."
        try:
            start(store)
        except wasmtime.ExitTrap as exited:
            crash = f"The function exited with status {exited.code}." if exited.code else None
        except (wasmtime.Trap, wasmtime.WasmtimeError) as error:
            host.run.log.write(f"\n{error}\n".encode())
            crash = f"The function crashed: {_cause(error)}."
        else:
            crash = None
        used, limit = memory.data_len(store), host.run.max_memory_bytes
        if crash and used >= limit // 2:
            return f"{crash} It may have run out of memory: it held {used:,} of the {limit:,} bytes allowed."
        return crash

    def _linker(self) -> Linker:
        linker = Linker(self._engine)
        linker.allow_shadowing = True
        linker.define_wasi()
        return linker

    def _serve(self, name: str, caller: Caller, *arguments: int) -> int:
        assert self._host
        return self._host.serve(name, caller, *arguments)

    def _load(self, compiled: Path) -> Module:
        try:
            return Module.deserialize_file(self._engine, str(compiled))
        except wasmtime.WasmtimeError:
            raise StaleCompilation from None


@cache
def _compiled_wat(name: str) -> bytes:
    text = files(__package__).joinpath(f"{name}.wat").read_text()
    return bytes(Module(new_engine(), text).serialize())


def _wasi(run: Run) -> wasmtime.WasiConfig:
    wasi = wasmtime.WasiConfig()
    wasi.argv = [run.name]
    with tempfile.NamedTemporaryFile() as stdin:
        stdin.write(run.stdin)
        stdin.flush()
        wasi.stdin_file = stdin.name  # this opens it, so it can be deleted before the guest runs
    wasi.stdout_custom = run.write_stdout
    wasi.stderr_custom = run.write_stderr
    for mount in run.mounts:
        try:
            wasi.preopen_dir(str(mount.directory), mount.path, mount.writable)
        except wasmtime.WasmtimeError:
            raise Failure(f"{mount.path} could not be opened, so the function did not run.") from None
    return wasi


def _cause(error: Exception) -> str:
    """The last line, which follows the backtrace."""
    return re.sub(r"^(\d+: )?(wasm trap: )?", "", str(error).strip().rpartition("\n")[2].strip())[:300]
