;; The half of gate.wat that shares the guest's memory. It charges for a call, and hands it to WASI.
(module
  (import "guest" "memory" (memory 0))
  (import "gate" "onward" (table 5 funcref))
  (import "gate" "spend_at" (func $spend_at (param i32 i64 i64)))
  (import "gate" "spend_file" (func $spend_file))
  (import "gate" "need_entry" (func $need_entry))
  (import "gate" "is_folder" (func $is_folder (param i32) (result i32)))
  (import "folders" "before_mkdir" (func $before_mkdir (param i32 i32 i32) (result i32)))
  (import "folders" "before_rename" (func $before_rename (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "folders" "after_rename" (func $after_rename (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "folders" "after_open" (func $after_open (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_rename" (func $rename (param i32 i32 i32 i32 i32 i32) (result i32)))
  (import "gate" "position" (func $position (param i32) (result i64)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_pwrite" (func $pwrite (param i32 i32 i32 i64 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_close" (func $close (param i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_create_directory" (func $mkdir (param i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "path_open"
    (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))

  (export "memory" (memory 0))
  (elem (i32.const 0) $fd_write $fd_pwrite $path_create_directory $path_open $path_rename)

  (global $max_descriptor i32 (i32.const 128))

  ;; A write may be partial, so only the first buffer that is not empty is written. Its cost is known.
  (func $first_filled (param $buffers i32) (param $count i32) (result i32)
    (loop $next
      (if (i32.and (i32.gt_u (local.get $count) (i32.const 1))
                   (i32.eqz (i32.load offset=4 (local.get $buffers))))
        (then
          (local.set $buffers (i32.add (local.get $buffers) (i32.const 8)))
          (local.set $count (i32.sub (local.get $count) (i32.const 1)))
          (br $next))))
    (local.get $buffers))

  (func $fd_write (param $fd i32) (param $buffers i32) (param $count i32) (param $out i32) (result i32)
    (if (local.get $count)
      (then
        (local.set $buffers (call $first_filled (local.get $buffers) (local.get $count)))
        (local.set $count (i32.const 1))
        (call $spend_at (local.get $fd) (call $position (local.get $fd))
          (i64.load32_u offset=4 (local.get $buffers)))))
    (call $write (local.get $fd) (local.get $buffers) (local.get $count) (local.get $out)))

  (func $fd_pwrite (param $fd i32) (param $buffers i32) (param $count i32) (param $offset i64) (param $out i32)
    (result i32)
    (if (local.get $count)
      (then
        (local.set $buffers (call $first_filled (local.get $buffers) (local.get $count)))
        (local.set $count (i32.const 1))
        (call $spend_at (local.get $fd) (local.get $offset) (i64.load32_u offset=4 (local.get $buffers)))))
    (call $pwrite (local.get $fd) (local.get $buffers) (local.get $count) (local.get $offset) (local.get $out)))

  (func $path_create_directory (param i32 i32 i32) (result i32)
    (local $error i32)
    (if (local.tee $error (call $before_mkdir (local.get 0) (local.get 1) (local.get 2)))
      (then (return (local.get $error))))
    (local.set $error (call $mkdir (local.get 0) (local.get 1) (local.get 2)))
    (if (i32.eqz (local.get $error)) (then (call $spend_file)))
    (local.get $error))

  (func $path_rename (param i32 i32 i32 i32 i32 i32) (result i32)
    (local $error i32)
    (if (local.tee $error
          (call $before_rename (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5)))
      (then (return (local.get $error))))
    (if (local.tee $error
          (call $rename (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5)))
      (then (return (local.get $error))))
    (call $after_rename (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get 4) (local.get 5)))

  (func $path_open (param i32 i32 i32 i32) (param $flags i32) (param i64 i64 i32) (param $out i32) (result i32)
    (local $error i32)
    (if (i32.and (local.get $flags) (i32.const 1)) (then (call $need_entry))) ;; O_CREAT
    (local.set $error
      (call $open (local.get 0) (local.get 1) (local.get 2) (local.get 3) (local.get $flags)
        (local.get 5) (local.get 6) (local.get 7) (local.get $out)))
    (if (local.get $error) (then (return (local.get $error))))
    (if (i32.and (local.get $flags) (i32.const 1)) (then (call $spend_file)))
    (if (i32.gt_u (i32.load (local.get $out)) (global.get $max_descriptor))
      (then
        (drop (call $close (i32.load (local.get $out))))
        (return (i32.const 33)))) ;; EMFILE
    (if (call $is_folder (i32.load (local.get $out)))
      (then (return (call $after_open (local.get 0) (local.get 2) (local.get 3) (i32.load (local.get $out))))))
    (i32.const 0)))
