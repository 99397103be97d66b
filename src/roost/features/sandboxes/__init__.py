"""Sandboxes: an isolated Linux for each session and grant.

`source.py` has the tools, `service.py` decides when each sandbox changes its status, and `lifecycle.py` takes
those steps. `bubblewrap/` does the isolation. `leased.py` adds what a cluster needs.
"""
