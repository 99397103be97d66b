"""Recording a session, playing it again, and forking it."""
