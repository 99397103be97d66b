"""MCP servers as a source of tools.

`source.py` is the entry. A server is reached over HTTP (`remote.py`), run as a child process (`local.py`), or
run inside this process (`starter.py`).
"""
