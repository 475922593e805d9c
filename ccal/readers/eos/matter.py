"""Tables of pressure against energy density: LALSimulation's, RNS's, CompOSE's and plain ones."""

import re
from itertools import permutations

import numpy as np

from ccal.errors import CcalError
from ccal.files.layout import is_filled, name_and_unit
from ccal.kernels.matter.structure import (
    KILOGRAM_PER_CUBIC_METRE,
    PASCAL,
    SOLAR_MASS_METRES,
    solve_stars,
)
from ccal.kernels.matter.tabulated import table_matter
from ccal.kernels.types import Floats
from ccal.models.library import crust_table

MAX_UNNAMED_COLUMNS = 12
_MEV = 1.602176634e32 * PASCAL  # per fm^3
UNITS = {  # in m^-2, by their spelling without punctuation or a power's sign
    "m2": 1.0,
    "km2": 1e-6,
    "msun2": SOLAR_MASS_METRES**-2,
    "mevfm3": _MEV,
    "fm4": 197.3269804 * _MEV,
    "gcm3": 1000 * KILOGRAM_PER_CUBIC_METRE,
    "kgm3": KILOGRAM_PER_CUBIC_METRE,
    "dyncm2": PASCAL / 10,
    "ergcm3": PASCAL / 10,
    "pa": PASCAL,
    "jm3": PASCAL,
}
# The units of pressure and of energy density that tables pair.
_SYSTEMS = [(unit, unit) for unit in ("m2", "km2", "msun2", "mevfm3", "fm4", "gcm3")]
_SYSTEMS += [("dyncm2", "gcm3"), ("dyncm2", "ergcm3"), ("pa", "kgm3"), ("pa", "jm3")]
_NAMES = {
    "pressure": r"(p|pres|press|pressure)(c2)?",
    "energy": r"(e|eps|epsilon|ed|edens|energy|energydensity|massenergydensity)(c2)?",
    "density": r"rho|density|rhob|n|nb|baryondensity|numberdensity|restmassdensity",
}
# At three times the density of nuclei, any EoS has p / e within this range.
_TEST_DENSITY, _TEST_RANGE = 8e14 * UNITS["gcm3"], (0.02, 0.45)


def quantity_of(heading: str) -> tuple[str, str | None] | None:
    """A heading's quantity and its unit, if it states one."""
    name, unit = name_and_unit(heading)
    unit = re.sub(r"^1/|/", "", unit).replace("dyne", "dyn").replace("gcc", "gcm3")
    for suffix in ("", *UNITS):
        for quantity, pattern in _NAMES.items():
            if re.fullmatch(pattern + suffix, name):
                return quantity, suffix or (unit if unit in UNITS else None)
    return None


def _fits(pressure: Floats, energy: Floats) -> bool:
    order = np.argsort(energy)
    if not energy[order[0]] < _TEST_DENSITY < energy[order[-1]] or energy[order[0]] < 0:
        return False
    ratio = np.interp(_TEST_DENSITY, energy[order], pressure[order]) / _TEST_DENSITY
    rising = np.mean(np.diff(pressure[order]) >= 0) > 0.9
    # A table reaches down to soft matter, and stops short of absurd densities.
    ends = pressure[order[0]] < 0.02 * energy[order[0]] and energy[order[-1]] < 1e4 * _TEST_DENSITY
    return bool(rising and ends and _TEST_RANGE[0] < ratio < _TEST_RANGE[1])


def _candidates(
    table: Floats, names: list[str] | None
) -> list[tuple[int, int, str | None, str | None]]:
    """(pressure column, energy column, and their stated units) that the layout permits."""
    if len(table) == 9 and np.all(np.diff(table[0]) == 1):  # LALSimulation's newer format
        return [(3, 2, "dyncm2", "gcm3")]
    found = {
        q[0]: (column, q[1]) for column, name in enumerate(names or ()) if (q := quantity_of(name))
    }
    if "pressure" not in found:
        pairs = permutations(range(len(table)), 2) if len(table) <= MAX_UNNAMED_COLUMNS else ()
        return [(p, e, None, None) for p, e in pairs]
    if "energy" not in found:
        raise CcalError(
            "it has a pressure but no column named energy_density, which includes the rest mass. "
            "Add or rename it; `rho` or `density` may mean only the rest-mass density"
        )
    (p, pressure_unit), (e, energy_unit) = found["pressure"], found["energy"]
    return [(p, e, pressure_unit, energy_unit)]


def matter_from_table(table: Floats, names: list[str] | None) -> Floats | None:
    """Pressure and energy density in m^-2; None if no two columns can be those."""
    fitting: list[tuple[str, Floats]] = []
    for p, e, stated_p, stated_e in _candidates(table, names):
        rows = table[[p, e]]
        rows = rows[:, np.isfinite(rows).all(axis=0) & (rows[1] != 0)]
        if stated_p and stated_e:
            return rows * [[UNITS[stated_p]], [UNITS[stated_e]]]
        for units in _SYSTEMS if rows.size else ():
            scaled = rows * [[UNITS[unit]] for unit in units]
            if stated_p in (None, units[0]) and stated_e in (None, units[1]) and _fits(*scaled):
                fitting.append((f"{units[0]} and {units[1]} in column {p}", scaled))
    if len({description for description, _ in fitting}) > 1:
        raise CcalError(
            "its units or the order of its columns are ambiguous; add a header such as "
            "`pressure[MeV/fm3] energy_density[MeV/fm3]`"
        )
    if not fitting and any(quantity_of(name) for name in names or ()):
        raise CcalError(
            "no usual units give it a plausible pressure at three times nuclear density; check "
            "that it reaches there, and state the units, as in `pressure[MeV/fm3]`"
        )
    # Of an energy density and a rest-mass density, the energy density ends higher.
    return max((rows for _, rows in fitting), key=lambda rows: rows[1].max(), default=None)


def matter_from_compose(thermo: str, densities: str) -> Floats:
    """Pressure and energy density in m^-2 from the texts of eos.thermo and eos.nb."""
    try:
        first, *lines = filter(is_filled, thermo.splitlines())
        rows = np.loadtxt(lines, usecols=range(10), ndmin=2).T
        lowest_index, _, *grid = map(float, densities.split())
        baryons = np.array(grid)[rows[1].astype(int) - int(lowest_index)]
        neutron_mass = float(first.split()[0])
    except (ValueError, IndexError) as error:
        raise CcalError(f"eos.thermo and eos.nb are not a whole CompOSE table ({error})") from None
    if np.ptp(rows[0]) or np.ptp(rows[2]):
        raise CcalError(
            "a general-purpose CompOSE table, with temperature or charge fraction; "
            "use a cold one in beta equilibrium"
        )
    return np.asarray(_MEV * baryons * [rows[3], (rows[9] + 1) * neutron_mass])


def _monotonic(matter: Floats) -> Floats:
    matter = matter[:, (matter > 0).all(axis=0)]
    matter = matter[:, np.lexsort(matter)]
    ceiling = np.maximum.accumulate(matter[0])
    in_core = matter[1] > 2e14 * UNITS["gcm3"]
    if in_core.sum() < 4:
        raise CcalError("it has under four rows above 2e14 g/cm^3; check its units and extent")
    if np.any((matter[0] < 0.98 * ceiling) & in_core):
        raise CcalError("its pressure falls as the density rises; make it constant there")
    spikes = matter[0, 1:-1] > 1.5 * np.maximum(matter[0, :-2], matter[0, 2:])
    if (at := matter[1, 1:-1][spikes] / UNITS["gcm3"]).max(initial=0) > 1e11:
        raise CcalError(
            f"its pressure jumps up and back at an energy density of {at[-1]:.3g} g/cm^3 "
            f"({at[-1] * UNITS['gcm3'] / _MEV:.3g} MeV/fm^3); mend that row"
        )
    return np.array([ceiling, matter[1]])


def stars_from_matter(matter: Floats) -> tuple[Floats, str]:
    """The sequence of stars, and a note if a crust had to be attached."""
    bare = matter[0].min() <= 0 and matter[1].min() > 2e14 * UNITS["gcm3"]
    if bare:  # self-bound matter, whose surface is dense
        matter = np.array([np.maximum(matter[0], 1e-20), matter[1]])
    matter, note = _monotonic(matter), ""
    pressure, energy = matter[:, 0]
    density = energy / UNITS["gcm3"]
    if density > 2e14 and pressure > 1e-3 * energy and not bare:
        if density > 3.2e14:
            raise CcalError(f"it starts at {density:.2g} g/cm^3; extend it down to nuclear density")
    elif density > 2e14 or density < 1e6:
        return solve_stars(table_matter(*matter)), note
    crust = crust_table()
    if density > 1e13:  # uniform matter alone: the crust replaces its thinnest rows
        matter = matter[:, (matter > crust[:, -1:]).all(axis=0)]
    crust = crust[:, (crust < matter[:, :1]).all(axis=0)]
    if crust.size:
        note = f"attached the SLy crust below {crust[1, -1] / UNITS['gcm3']:.2g} g/cm^3"
    return solve_stars(table_matter(*np.hstack([crust, matter]))), note
