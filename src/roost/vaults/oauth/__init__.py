"""OAuth: clients, connecting a credential, and keeping its token fresh."""
