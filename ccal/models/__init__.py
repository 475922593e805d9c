"""The physics around the kernels: priors, EoS families, events and pulsars. No Dask or files."""
