"""What several formats use, so that all write tables, marks and numbers alike."""
