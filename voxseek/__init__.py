"""Voxseek: find where a person speaks in an audio archive."""
