"""Skills: instructions and files that an agent reads when a task needs them."""
