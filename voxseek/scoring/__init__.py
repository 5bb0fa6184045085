"""Score normalisation, calibration and ranking. docs/scores.md describes the method."""
