"""Terminal output and prompts. Text that others wrote always passes through `escape_controls`."""
