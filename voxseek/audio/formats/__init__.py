"""Container formats: recognising them, demuxing them, and repairing what FFmpeg gets wrong."""
