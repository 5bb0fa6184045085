"""Scoring prints: ACE, the scan, normalisation, fusion and calibration."""
