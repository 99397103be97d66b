"""Dispatch, live fan-out and timers."""
