"""WebAssembly packages, under wasmtime. The module that runs is called the guest.

`modules.py` sends it a request, `executor.py` runs it on a thread, and `host.py` implements its imports.
"""
