"""Tables with one parametrised EoS to a row: spectral, or piecewise polytropes."""

import re

import numpy as np

from ccal.errors import CcalError
from ccal.files.layout import name_and_unit
from ccal.kernels.matter.spectral import PRIOR_BOX
from ccal.kernels.types import Floats
from ccal.models.eos import Coefficients

MAX_ROWS = 1_000_000
LVC_FIRST_ROW = (0.676873, 0.184979)  # its gamma0 and gamma1


def coefficient_of(heading: str) -> str | None:
    """One of g0 to g3, logp followed by any stated system of units, or the LVC set's mark."""
    name, unit = name_and_unit(
        heading.replace("γ", "gamma")
        .replace("Γ", "gamma")
        .replace("log10(", "log10")
        .replace("log(", "log")
    )
    if match := re.fullmatch(r"(?:sd|eosspectral|eospolytrope|eos)?(?:gamma|g)([0-3])", name):
        return f"g{match[1]}"
    if match := re.fullmatch(r"log(?:10)?p(?:ressure)?1?(si|cgs|pa|dyn.*)?", name):
        stated = match[1] or unit
        return "logp" + (
            "si" if stated in ("si", "pa") else "cgs" if stated[:3] in ("cgs", "dyn") else ""
        )
    return "lvc" if name == "logcentralpressure1cgs" else None


def _in_cgs(log_pressure: Floats, heading: str) -> Floats:
    """Neutron stars have log10 p1 near 34.4 in dyn/cm^2, which is 33.4 in pascals."""
    typical = np.median(log_pressure)
    if heading == "logp" and 33.8 < typical < 34.2:
        raise CcalError("its log p1 could be in pascals or dyn/cm^2; name it logp1_si or logp1_cgs")
    return log_pressure + (heading == "logpsi" or (heading == "logp" and typical <= 33.8))


def _unnamed(table: Floats) -> dict[str, Floats]:
    if len(table) == 4 and np.all((table[0] > 32) & (table[0] < 36)):
        return dict(zip(("logp", "g1", "g2", "g3"), table, strict=True))
    if len(table) in (4, 6) and np.all(
        (PRIOR_BOX[0] <= table[:4].T) & (PRIOR_BOX[1] >= table[:4].T)
    ):
        return dict(zip(("g0", "g1", "g2", "g3"), table, strict=False))
    return {}


def coefficients_from_table(table: Floats, names: list[str] | None) -> Coefficients | None:
    columns = {key: table[i] for i, name in enumerate(names or ()) if (key := coefficient_of(name))}
    columns = columns or _unnamed(table)
    if not {"g1", "g2", "g3"} <= columns.keys():
        return None
    if table.shape[1] > MAX_ROWS:
        raise CcalError(f"it has more than {MAX_ROWS:,} rows; split it")
    rest = [columns[name] for name in ("g1", "g2", "g3")]
    if heading := next((key for key in columns if key.startswith("logp")), None):
        return Coefficients(
            "polytrope", np.column_stack([_in_cgs(columns[heading], heading), *rest]), ""
        )
    if "g0" not in columns:
        raise CcalError("it needs gamma0 (spectral) or logp1 (polytrope) beside gamma1 to gamma3")
    values = np.column_stack([columns["g0"], *rest])
    is_lvc = "lvc" in columns or (abs(values[:, :2] - LVC_FIRST_ROW) < 6e-6).all(axis=1).any()
    return Coefficients("spectral", values, "GW170817" if is_lvc else "")
