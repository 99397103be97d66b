;; Wraps the WASI calls with which a guest could use up the disk or the server's descriptors.
;; It is WebAssembly so that a guest's writes never wait for the GIL.
;; Only making or opening a folder, and renaming, ask Python, which bounds how deep folders go.
;;
;; WASI reads its arguments from the memory of whichever module calls it. So the calls that take
;; pointers go on through $onward to meter.wat, which shares the guest's memory, while this module
;; asks WASI its own questions in a memory that the guest cannot reach.
(module
  (import "wasi_snapshot_preview1" "fd_filestat_get" (func $stat (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_tell" (func $tell (param i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "clock_time_get" (func $time (param i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_allocate" (func $allocate (param i32 i64 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_filestat_set_size" (func $resize (param i32 i64) (result i32)))
  (import "wasi_snapshot_preview1" "fd_renumber" (func $renumber (param i32 i32) (result i32)))
  (import "folders" "after_renumber" (func $after_renumber (param i32 i32) (result i32)))

  (memory (export "memory") 1 1)
  (table $onward (export "onward") 5 5 funcref)
  (global $bytes_left (export "bytes_left") (mut i64) (i64.const 0))
  (global $files_left (export "files_left") (mut i64) (i64.const 0))
  (global $room_left (export "room_left") (mut i64) (i64.const 0)) ;; in the volume's quota
  (global $entry_bytes (export "entry_bytes") (mut i64) (i64.const 0)) ;; what a file or folder takes of it
  (global $overdrawn (export "overdrawn") (mut i32) (i32.const 0)) ;; 1: bytes, 2: files, 3: room

  (func $need_room (param $bytes i64)
    (if (i64.gt_u (local.get $bytes) (global.get $room_left))
      (then (global.set $overdrawn (i32.const 3)) unreachable)))

  (func $spend (param $bytes i64)
    (if (i64.gt_u (local.get $bytes) (global.get $bytes_left))
      (then (global.set $overdrawn (i32.const 1)) unreachable))
    (call $need_room (local.get $bytes))
    (global.set $room_left (i64.sub (global.get $room_left) (local.get $bytes)))
    (global.set $bytes_left (i64.sub (global.get $bytes_left) (local.get $bytes))))

  (func (export "need_entry") (call $need_room (global.get $entry_bytes)))

  (func (export "spend_file")
    (if (i64.eqz (global.get $files_left))
      (then (global.set $overdrawn (i32.const 2)) unreachable))
    (call $need_room (global.get $entry_bytes))
    (global.set $room_left (i64.sub (global.get $room_left) (global.get $entry_bytes)))
    (global.set $files_left (i64.sub (global.get $files_left) (i64.const 1))))

  ;; Writing past a file's end also costs the gap. Only a regular file (type 4) costs anything.
  (func $spend_at (export "spend_at") (param $fd i32) (param $offset i64) (param $length i64)
    (if (call $stat (local.get $fd) (i32.const 0)) (then return))
    (if (i32.ne (i32.load8_u (i32.const 16)) (i32.const 4)) (then return))
    (if (i64.gt_u (local.get $offset) (i64.load (i32.const 32)))
      (then (call $spend (i64.sub (local.get $offset) (i64.load (i32.const 32))))))
    (call $spend (local.get $length)))

  (func (export "position") (param $fd i32) (result i64)
    (i64.store (i32.const 0) (i64.const 0))
    (drop (call $tell (local.get $fd) (i32.const 0)))
    (i64.load (i32.const 0)))

  (func (export "is_folder") (param $fd i32) (result i32)
    (if (call $stat (local.get $fd) (i32.const 0)) (then (return (i32.const 0))))
    (i32.eq (i32.load8_u (i32.const 16)) (i32.const 3)))

  (func (export "fd_renumber") (param i32 i32) (result i32)
    (local $error i32)
    (if (local.tee $error (call $renumber (local.get 0) (local.get 1))) (then (return (local.get $error))))
    (call $after_renumber (local.get 0) (local.get 1)))

  (func (export "now") (param $clock i32) (result i64)
    (drop (call $time (local.get $clock) (i64.const 0) (i32.const 0)))
    (i64.load (i32.const 0)))

  (func (export "fd_allocate") (param $fd i32) (param $offset i64) (param $length i64) (result i32)
    (call $spend_at (local.get $fd) (local.get $offset) (local.get $length))
    (call $allocate (local.get $fd) (local.get $offset) (local.get $length)))

  (func (export "fd_filestat_set_size") (param $fd i32) (param $size i64) (result i32)
    (call $spend_at (local.get $fd) (local.get $size) (i64.const 0))
    (call $resize (local.get $fd) (local.get $size)))

  (func (export "fd_write") (param i32 i32 i32 i32) (result i32)
    (call_indirect $onward (param i32 i32 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (i32.const 0)))

  (func (export "fd_pwrite") (param i32 i32 i32 i64 i32) (result i32)
    (call_indirect $onward (param i32 i32 i32 i64 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (i32.const 1)))

  (func (export "path_create_directory") (param i32 i32 i32) (result i32)
    (call_indirect $onward (param i32 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (i32.const 2)))

  (func (export "path_rename") (param i32 i32 i32 i32 i32 i32) (result i32)
    (call_indirect $onward (param i32 i32 i32 i32 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5) (i32.const 4)))

  (func (export "path_open") (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)
    (call_indirect $onward (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)
      (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4)
      (local.get 5) (local.get 6) (local.get 7) (local.get 8) (i32.const 3))))
