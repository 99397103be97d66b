"""Vaults, their credentials, and OAuth."""
