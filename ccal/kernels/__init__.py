"""Numerical kernels: arrays in, arrays out. No xarray, Dask, files or printing."""
