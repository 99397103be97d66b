"""Replays: a past session played to an agent version, with its recorded tool results."""
