"""What a running server tells its operator: logs, metrics and traces. See docs/guides/monitoring.md."""
