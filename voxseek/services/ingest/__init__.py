"""Taking in recordings, from uploads and from folders."""
