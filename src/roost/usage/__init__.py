"""What was used and what it cost: recording it, pricing it, limiting it, and reading it back."""
