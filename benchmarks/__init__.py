"""Speed and accuracy measurements. Run each with python -m benchmarks.NAME."""
