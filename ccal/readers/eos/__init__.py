"""From files of stars, of matter or of coefficients to gridded equations of state."""
