"""Simulated detectors, binaries and parameter estimation. The analysis never imports this."""
