"""The scan index: its memory-mapped files, and the two phases of a scan."""
