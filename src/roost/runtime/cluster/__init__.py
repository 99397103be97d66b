"""Dispatch, timers and live fan-out across machines. It needs the extra "cluster"."""
