"""Apps that join a session to offer their own tools. On the wire, an app is a client."""
