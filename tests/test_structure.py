"""The stellar-structure solver, and the EoS that ccal makes itself."""

import os

import lalsimulation
import numpy as np
import pytest
from scipy.stats import ks_2samp

import ccal
from ccal.kernels.matter import spectral
from ccal.kernels.matter.structure import solve_stars
from ccal.kernels.matter.tabulated import table_matter
from tests.references import lal_stars, textbook_star


def misfits(eos, lal_eos):
    """The greatest relative errors in maximum mass and radius, and each error in Lambda."""
    maximum, mass, radius, tidal = lal_stars(lal_eos)
    own = eos.sel(mass=mass)
    return (
        abs(own.maximum_mass.item() / maximum - 1),
        abs(own.radius.values / radius - 1).max(),
        abs(own.tidal_deformability.values / tidal - 1),
    )


def check_spectral(eos):
    make = lalsimulation.SimNeutronStarEOS4ParameterSpectralDecomposition
    rows = [misfits(eos.isel(eos=i), make(*c)) for i, c in enumerate(eos.coefficients.values)]
    maximum, radius, tidal = zip(*rows, strict=True)
    print("maximum mass", max(maximum), "radius", max(radius), "Lambda", np.quantile(tidal, 0.99))
    assert max(maximum) < 1e-3
    assert max(radius) < 1e-3
    assert np.quantile(tidal, 0.99) < 0.01


def test_the_lvc_set_matches_lalsimulation(lvc_set):
    assert lvc_set.sizes["eos"] == 2396
    assert lvc_set.maximum_mass.min() == pytest.approx(1.970, abs=0.001)
    check_spectral(lvc_set.isel(eos=slice(None, None, int(os.environ.get("CCAL_TEST_STRIDE", 10)))))


def test_spectral_draws_match_lalsimulation(eos):
    check_spectral(eos.isel(eos=slice(40)))


def test_polytropes_match_lalsimulation():
    """It gives NaN for their Love numbers, so a second solver checks those."""
    drawn = ccal.load_eos("polytrope:20").compute()
    pressure = np.geomspace(1e-27, 5e-10, 2000)
    for i in np.flatnonzero(drawn.radius.sel(mass=1.0) < 19):  # its stiffer families start higher
        eos, (log_pressure, *indices) = drawn.isel(eos=i), drawn.coefficients.values[i]
        matter = lalsimulation.SimNeutronStarEOS4ParameterPiecewisePolytrope(
            log_pressure - 1, *indices
        )
        assert max(misfits(eos, matter)[:2]) < 1e-3
        energy = [
            lalsimulation.SimNeutronStarEOSEnergyDensityOfPressureGeometrized(p, matter)
            for p in pressure
        ]
        mass, _, tidal = textbook_star(pressure, energy, np.interp(4e-11, pressure, energy))
        assert eos.tidal_deformability.interp(mass=mass).item() == pytest.approx(tidal, rel=0.003)


@pytest.mark.parametrize(
    ("name", "expected"),
    [("APR4", (11.32, 248, 2.159)), ("SLy", (11.78, 314, 2.054)), ("dd2", (13.20, 687, 2.418))],
)
def test_named_eos(name, expected):
    row = ccal.summary(ccal.load_eos(name)).loc[name]
    np.testing.assert_allclose(
        row[["radius_1.4", "lambda_1.4", "maximum_mass"]].tolist(), expected, 2e-3
    )


@pytest.mark.parametrize(
    "name", ["H4", "MPA1", "WFF1", "SKI5", "GMSR_BSK14_BSK24", "CMF1_HYBRID_META"]
)
def test_library_tables_match_lalsimulation(name):
    maximum, radius, tidal = misfits(
        ccal.load_eos(name).isel(eos=0), lalsimulation.SimNeutronStarEOSByName(name)
    )
    assert max(maximum, radius) < 1e-3
    assert np.median(tidal) < 0.01


def test_incompressible_stars_match_the_closed_form():
    pressure, density = np.geomspace(1e-22, 1e-9, 50), 5e-10
    mass, radius, tidal = solve_stars(table_matter(pressure, np.full(50, density)))
    np.testing.assert_allclose(
        mass * 1476.625, 4 / 3 * np.pi * (1000 * radius) ** 3 * density, 1e-3
    )
    root = (density + pressure[-1]) / (density + 3 * pressure[-1])  # Schwarzschild's interior
    compactness = 1.476625 * mass / radius
    assert compactness[-1] == pytest.approx((1 - root**2) / 2, rel=1e-3)
    love = 1.5 * tidal[:40] * compactness[:40] ** 5
    assert np.polyfit(compactness[:40], love, 2)[-1] == pytest.approx(0.75, abs=0.002)


def test_proposals_follow_the_prior_as_plain_rejection_does():
    rng, x = np.random.default_rng(0), np.vander(np.linspace(0, 12.3081, 60), 4, increasing=True)
    box = rng.uniform([0.2, -1.6, -0.6, -0.02], [2, 1.7, 0.6, 0.02], (3_000_000, 4))
    for powers in x[::-1]:
        box = box[abs(box @ powers - np.log(2.7) / 2) <= np.log(7.5) / 2]
    assert 1700 < 3_000_000 / len(box) < 2100
    proposals, allowed = spectral.spectral_from_cube(rng.random((20_000, 4)))
    proposals = proposals[allowed]
    assert min(ks_2samp(a, b).pvalue for a, b in zip(box.T, proposals.T, strict=True)) > 0.003


def test_draws_are_causal_and_heavy_enough(eos):
    assert eos.maximum_mass.min() >= 1.97
    speeds = []
    for gamma in eos.coefficients.values[:40]:
        matter = lalsimulation.SimNeutronStarEOS4ParameterSpectralDecomposition(*gamma)
        family = lalsimulation.CreateSimNeutronStarFamily(matter, 1)
        centre = lalsimulation.SimNeutronStarFamMaxCentralPressurePerBranch(family, 0)
        pressures = np.geomspace(centre / 100, centre, 50)
        slopes = [
            lalsimulation.SimNeutronStarEOSEnergyDensityDerivOfPressure(p, matter)
            for p in pressures
        ]
        speeds.append(min(slopes) ** -0.5)
    assert 1.05 < max(speeds) < 1.105


def test_a_seed_fixes_the_draws_whatever_their_number(eos):
    np.testing.assert_array_equal(ccal.load_eos("spectral:20").coefficients, eos.coefficients[:20])
    assert not np.isin(ccal.load_eos("spectral:20", seed=1).coefficients, eos.coefficients).any()


def test_sources_keep_their_order():
    mixed = ccal.load_eos(["SLy", "spectral:2", "APR4", "polytrope:1"]).compute()
    assert mixed.eos.values.tolist() == ["SLy", "spectral-0", "spectral-1", "APR4", "polytrope-0"]
    assert mixed.radius.sel(eos="APR4", mass=1.4) == pytest.approx(11.32, abs=0.01)
    assert np.isnan(mixed.radius.sel(eos="SLy", mass=2.06))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("SLyy", "did you mean SLY"),
        ("spectral:many", "whole number"),
        (["SLy", "SLy"], "share a name"),
    ],
)
def test_bad_sources(source, message):
    with pytest.raises(ccal.CcalError, match=message):
        ccal.load_eos(source)
