"""Agents that are declared in a YAML file: reading it, comparing it with a server, and writing it."""
