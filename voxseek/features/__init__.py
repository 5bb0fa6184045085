"""From samples to frames: cepstra, filter bank, energy VAD and envelope."""
