"""The least that passes for a function: it answers the two requests of an upload, and needs no compiler."""

import json

from wasmtime import wat2wasm

from support.bundles import bundle

_RESULT = {
    "resultType": "complete",
    "supportedVersions": ["2026-07-28"],
    "capabilities": {"tools": {}},
    "tools": [{"name": "idle", "description": "Does nothing.", "inputSchema": {"type": "object"}}],
}
_ANSWER = json.dumps({"id": 0, "jsonrpc": "2.0", "result": _RESULT}) + "\n"
_ID_AT = 64 + _ANSWER.index("0")

# It reads a byte at a time, and at each line's end answers under the next id.
_MODULE = f"""(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (data (i32.const 64) {json.dumps(_ANSWER)})
  (func (export "_start")
    (i64.store (i32.const 0) (i64.const {1 << 32 | 32}))
    (i64.store (i32.const 8) (i64.const {len(_ANSWER) << 32 | 64}))
    (loop $next
      (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 16)))
      (if (i32.eqz (i32.load (i32.const 16))) (then return))
      (br_if $next (i32.ne (i32.load8_u (i32.const 32)) (i32.const 10)))
      (i32.store8 (i32.const {_ID_AT}) (i32.add (i32.load8_u (i32.const {_ID_AT})) (i32.const 1)))
      (drop (call $write (i32.const 1) (i32.const 8) (i32.const 1) (i32.const 16)))
      (br $next))))"""

IDLE_FUNCTION = bundle(
    {
        "subako-package.json": json.dumps({"abi": 1, "name": "idle", "description": "Does nothing."}),
        "module.wasm": bytes(wat2wasm(_MODULE)),
    }
)
