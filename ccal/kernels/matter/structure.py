"""Stellar structure: the TOV and Love-number equations for a whole family of stars at once.

Units are geometric, in metres. All stars step through the same pseudo-enthalpies, so matter
is never interpolated, density jumps fall between steps, and the loop over stars is SIMD.
"""

import numpy as np

from ccal.kernels.compile import fast_inner, fast_kernel
from ccal.kernels.types import Floats

SOLAR_MASS_METRES = 1476.6250380501247
PASCAL = 6.6743e-11 / 299792458.0**4  # in m^-2
KILOGRAM_PER_CUBIC_METRE = 6.6743e-11 / 299792458.0**2
LEAST_CENTRAL_PRESSURE = 2e-12  # stars with less are lighter than 0.5 Msun
TOP_ENTHALPY = 1.4  # well above that at the centre of any heaviest star

# Matter has shape (3, step, 3): these quantities at the bottom, middle and top of each step,
# from the surface inwards. RATE is the gain of pseudo-enthalpy per step.
PRESSURE, ENERGY, RATE = range(3)


@fast_inner
def _slopes(
    u: float, v: float, z: float, point: tuple[float, float, float], excess: tuple[float, float]
) -> tuple[float, float, float]:
    """Change per outward step of u = r^2, v = m/r and z = y - 4 pi r^3 e / (m + 4 pi r^3 p).

    Unlike y = r H'/H, z needs no sound speed and is continuous across a density jump.
    """
    pressure, energy, rate = point
    p, e = 4 * np.pi * pressure * u, 4 * np.pi * energy * u
    pull, flat = v + p, 1 - 2 * v
    inverse = 1 / (pull * flat)
    metric, per_pull = inverse * pull, inverse * flat
    shift = e * per_pull
    y = z + shift
    gravity = pull * metric
    dz = (
        4 * gravity * gravity
        - y * y
        - metric * (y * (1 + p - e) + 5 * e + 9 * p - 6)
        - shift * (2 - (e - v + 2 * p - (e + p) * gravity) * per_pull)
        - metric * (e + p) * (excess[1] - excess[0] * shift)
    )
    log_radius = rate * flat * per_pull
    return 2 * u * log_radius, (e - v) * log_radius, dz * log_radius


@fast_inner
def _excess(matter: Floats, step: int) -> tuple[float, float]:
    """The share of a step's enthalpy that dh = dp / (e + p) does not explain, and that times de/dp.

    It is zero for ccal's own matter. LALSimulation's sparse tables have a few per cent, and
    reproducing its Love numbers takes these terms.
    """
    p, e, rate = matter[PRESSURE, step], matter[ENERGY, step], matter[RATE, step]
    expected = (rate[0] * (e[0] + p[0]) + 4 * rate[1] * (e[1] + p[1]) + rate[2] * (e[2] + p[2])) / 6
    share = 1 - (p[2] - p[0]) / expected
    return share, share * (e[2] - e[0]) / max(p[2] - p[0], 1e-3 * expected)


@fast_inner
def _leave_centre(matter: Floats, step: int) -> tuple[float, float, float]:
    """Series solution across the step at whose top a star has its centre."""
    p, e, rate = matter[PRESSURE, step], matter[ENERGY, step], matter[RATE, step]
    drop = (rate[0] + 4 * rate[1] + rate[2]) / 6
    u = 3 * drop / (2 * np.pi * (0.7 * e[2] + 0.3 * e[0] + 1.5 * (p[0] + p[2])))
    u /= 1 + 4 * np.pi / 3 * u * e[1]
    v = 4 * np.pi / 3 * u * (0.4 * e[2] + 0.6 * e[0])
    y = 2 - 4 * np.pi / 7 * u * (e[1] / 3 + 11 * p[1] + (e[2] - e[0]) / drop)
    return u, v, y - 4 * np.pi * u * e[0] / (v + 4 * np.pi * u * p[0])


@fast_inner
def _deformability(c: float, y: float) -> float:
    """Lambda = (2/3) k2 / C^5 from the compactness and y outside the surface (Hinderer 2008)."""
    shape = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    denominator = (
        2 * c * (6 - 3 * y + 3 * c * (5 * y - 8))
        + 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c * c * (1 + y))
        + 3 * shape * np.log1p(-2 * c)
    )
    return float(16 / 15 * shape / denominator)


@fast_kernel
def solve_stars(matter: Floats) -> Floats:
    """Mass (Msun), radius (km) and Lambda of the star centred on each of the inner steps."""
    count = 0
    for step in range(matter.shape[1]):
        count += matter[PRESSURE, step, 2] > LEAST_CENTRAL_PRESSURE
    us, vs, zs = np.empty(count), np.empty(count), np.empty(count)
    for step in range(matter.shape[1] - 1, -1, -1):
        p, e, rate = matter[PRESSURE, step], matter[ENERGY, step], matter[RATE, step]
        bottom, middle, top = (p[0], e[0], rate[0]), (p[1], e[1], rate[1]), (p[2], e[2], rate[2])
        excess = _excess(matter, step)
        started = min(count, matter.shape[1] - 1 - step)  # densest first
        for star in range(started):
            u, v, z = us[star], vs[star], zs[star]
            u1, v1, z1 = _slopes(u, v, z, top, excess)
            u2, v2, z2 = _slopes(u + u1 / 2, v + v1 / 2, z + z1 / 2, middle, excess)
            u3, v3, z3 = _slopes(u + u2 / 2, v + v2 / 2, z + z2 / 2, middle, excess)
            u4, v4, z4 = _slopes(u + u3, v + v3, z + z3, bottom, excess)
            us[star] = u + (u1 + 2 * (u2 + u3) + u4) * (1 / 6)
            vs[star] = v + (v1 + 2 * (v2 + v3) + v4) * (1 / 6)
            zs[star] = z + (z1 + 2 * (z2 + z3) + z4) * (1 / 6)
        if started < count:
            us[started], vs[started], zs[started] = _leave_centre(matter, step)
    stars = np.empty((3, count))
    for star in range(count):
        radius, row = np.sqrt(us[star]), count - 1 - star
        stars[0, row] = vs[star] * radius / SOLAR_MASS_METRES
        stars[1, row] = radius / 1000
        stars[2, row] = _deformability(vs[star], zs[star])
    return stars
