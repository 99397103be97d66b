"""Forks: new sessions that begin with a copy of another."""
