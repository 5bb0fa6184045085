"""Score normalisation, calibration, ranking and grouping. docs/scores.md describes the method."""
