"""Searching a workspace's conversations."""
