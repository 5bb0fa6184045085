"""The background jobs, and the workers that do them."""
