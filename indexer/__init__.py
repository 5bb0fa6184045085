"""The worker, bulk import, and their commands."""
