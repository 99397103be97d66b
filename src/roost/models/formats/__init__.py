"""The wire formats of providers. Each has a file that writes its requests, and one that reads its streams."""
