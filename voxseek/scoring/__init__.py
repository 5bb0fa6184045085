"""Score normalisation, fusion, calibration and ranking."""
