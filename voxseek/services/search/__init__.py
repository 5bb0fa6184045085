"""Speaker search, identification and verification."""
