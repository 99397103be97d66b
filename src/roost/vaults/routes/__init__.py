"""The routes for vaults, credentials and OAuth."""
