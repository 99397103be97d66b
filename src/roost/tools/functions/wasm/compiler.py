"""Compiles a module. It is run as a process of its own, since a compilation cannot be interrupted."""

import os
import resource
import sys
from contextlib import suppress
from pathlib import Path

import wasmtime

_MAX_MEMORY_BYTES = 8 * 1024**3


def new_engine() -> wasmtime.Engine:
    config = wasmtime.Config()
    config.epoch_interruption = True
    config.wasm_threads = False  # a wait on shared memory could not be interrupted
    config.wasm_gc = False
    config.wasm_memory64 = False
    config.wasm_multi_memory = False
    return wasmtime.Engine(config)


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
        sys.exit(str(error))
    with target.open("wb") as file:
        file.write(module.serialize())
        file.flush()
        os.fsync(file.fileno())


if __name__ == "__main__":
    _compile(Path(sys.argv[1]), Path(sys.argv[2]))
