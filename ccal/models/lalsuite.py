"""LAL, imported quietly. In a notebook it would warn, and redirect its output at every call."""

import sys
import warnings

_is_first = "lal" not in sys.modules
with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Wswiglal-redir-stdio")
    import lal
    import lalsimulation
if _is_first:
    lal.swig_redirect_standard_output_error(False)

__all__ = ["lal", "lalsimulation"]
