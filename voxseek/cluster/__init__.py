"""Indexing and scanning on a Ray cluster. Only `connection` may be imported before connecting."""
