"""The thin layer between datasets and kernels: it maps kernels over chunks, as Dask tasks."""
