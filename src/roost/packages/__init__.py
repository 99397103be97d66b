"""Skills and functions: reading their bundles, keeping their versions, and pinning those."""
