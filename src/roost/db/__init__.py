"""The database: connections, transactions, migrations and paging."""
