"""From a file to samples and features."""
