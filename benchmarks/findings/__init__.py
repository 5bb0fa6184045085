"""The sections of the page that `benchmarks.papers` writes."""
