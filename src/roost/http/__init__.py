"""What all routes share: authentication, bodies, errors, idempotency and limits."""
