"""The sample rate and frame rate of all processing."""

RATE = 16_000
FRAMES_PER_SECOND = 100
