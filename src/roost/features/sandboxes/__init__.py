"""Sandboxes: an isolated Linux for each session and grant."""
