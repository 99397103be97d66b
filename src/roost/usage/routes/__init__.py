"""The routes for usage, rates and budgets."""
