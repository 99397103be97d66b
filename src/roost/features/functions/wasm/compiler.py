"""Compiles and checks a module, in a process of its own: a compilation cannot be interrupted."""

import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

import wasmtime

_IMPORTABLE = ("wasi_snapshot_preview1", "subako_http")
_MAX_MEMORY_BYTES = 8 * 1024**3


def new_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.epoch_interruption = True
    config.wasm_threads = False  # a wait on shared memory could not be interrupted
    config.wasm_gc = False
    config.wasm_memory64 = False
    config.wasm_multi_memory = False
    return wasmtime.Engine(config)


def _check_interface(module: wasmtime.Module) -> None:
    for each in module.imports:
        if each.module not in _IMPORTABLE:
            name = f"{each.module[:80]}.{(each.name or '')[:80]}"
            sys.exit(f"It imports {name}. Only {' and '.join(_IMPORTABLE)} may be imported.")
    exports = {each.name: each.type for each in module.exports}
    start = exports.get("_start")
    is_command = isinstance(start, wasmtime.FuncType) and not start.params and not start.results
    if not is_command or not isinstance(exports.get("memory"), wasmtime.MemoryType):
        sys.exit("It is not a WASI command: it must export _start and memory.")


def _compile(source: Path, target: Path) -> None:
    os.nice(10)
    with suppress(ValueError):  # the server's own limit is lower
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEMORY_BYTES, _MAX_MEMORY_BYTES))
    code = source.read_bytes()
    if not code.startswith(b"\0asm"):  # wasmtime would take anything else for the text format
        sys.exit("It does not begin as a WebAssembly binary does.")
    try:
        module = wasmtime.Module(new_engine(), code)
    except wasmtime.WasmtimeError as error:
        sys.exit(f"It cannot be compiled. {error}")
    _check_interface(module)
    with target.open("wb") as file:
        file.write(module.serialize())
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    _compile(Path(sys.argv[1]), Path(sys.argv[2]))
