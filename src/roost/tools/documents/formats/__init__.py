"""One reader for each format: `read(file)` yields pieces, and raises `Unreadable` with the true cause.

Import these only in the child process: a hostile file can make a library hang, use up memory or crash.
"""
