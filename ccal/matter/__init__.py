"""From a name, coefficients or a file to gridded equations of state."""
