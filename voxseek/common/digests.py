"""The two kinds of digest that a recording can have."""

# Starts the digest of a sound. Format 1 stored digests of bytes, in bare hexadecimal.
SOUND = "sound:"
