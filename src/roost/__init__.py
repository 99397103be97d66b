"""Roost: a self-hosted server for AI agent sessions."""
