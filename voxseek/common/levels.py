"""The scale of a stored energy envelope, and what one says of audio without a voice."""

STEPS_PER_SECOND = 20
FLOOR_DB = -120
LEVELS_PER_DB = 2


def why_no_speech(levels: bytes) -> str:
    """Name the cause, for audio in which no voice was found."""
    seconds = len(levels) / STEPS_PER_SECOND
    if seconds < 1.5:
        return f"The audio is too short: {seconds:.1f} s, where a voice needs about 2 s of speech."
    if max(levels) < (-85 - FLOOR_DB) * LEVELS_PER_DB:
        return "The audio is silent."
    return "No speech was found: the audio holds only music, tones or noise, or under about a second of talk."
