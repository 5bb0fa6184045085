"""The parts of the paper recipe."""
