"""What can be done to a session, and the runner that performs its steps."""
