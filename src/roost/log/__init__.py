"""Sessions' logs of events: the append path and its reads. The server's own log is in `telemetry/`."""
