"""Who speaks when: reading turns, and correcting them."""
