"""Sessions' logs: the append path and its reads."""
