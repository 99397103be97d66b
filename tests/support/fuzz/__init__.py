"""Schemathesis against a real server. `scripts/fuzz` runs it."""
