"""Score normalisation, calibration and ranking. docs/internals/scores.md describes the method."""
