"""Deleting sessions, agents and workspaces, with all their rows and files."""
