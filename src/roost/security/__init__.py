"""The outbound address guard, encryption, token hashing and redaction."""
