"""WebAssembly packages, under wasmtime."""
