"""Public posteriors and EoS tables, against published and brute-force answers."""

import numpy as np
import pytest

import ccal
from ccal.kernels.matter.structure import KILOGRAM_PER_CUBIC_METRE
from tests.references import curves_at, lambda_tilde, textbook_star, weighted_quantiles

COMPONENTS = {"tidal_prior": "components"}
P1800061 = "low_spin_PhenomPNRT_posterior_samples.dat.gz"


@pytest.fixture(scope="module")
def radii(shared):
    prior_draws = ccal.load_eos("spectral:5000").compute()

    def radii(file, eos=prior_draws, **options):
        results = ccal.run(ccal.ingest(shared / "posteriors" / file, **options), eos)
        assert results.status.item() == "ok"
        return results.radius.sel(quantile=[0.05, 0.5, 0.95]).values[0, 0]

    return radii


def test_gw170817_gives_the_published_radii(shared, radii):
    published = np.loadtxt(shared / "reference" / "Parametrized-EoS_maxmass_posterior_samples.dat")
    found = radii(P1800061, **COMPONENTS)
    np.testing.assert_allclose(
        found, np.quantile(published[:, 4:], [0.05, 0.5, 0.95], axis=0).T, atol=0.2
    )
    np.testing.assert_allclose(found, [[10.43, 11.92, 13.27], [10.47, 11.96, 13.25]], atol=0.1)
    other_run = radii("RR30_reweight.csv", tidal_prior="tilde", frame="detector", redshift=0.0099)
    np.testing.assert_allclose(other_run, found, atol=0.3)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("gw190425_phenompnrt-ls_posterior.npz", [[10.29, 11.72, 13.21], [10.51, 11.88, 13.25]]),
        ("jester_eos_et_ce_run_alignedspin.npz", [[11.79, 12.01, 12.28], [11.75, 12.05, 12.43]]),
    ],
)
def test_brute_force_answers(radii, lvc_set, file, expected):
    np.testing.assert_allclose(radii(file, lvc_set, **COMPONENTS), expected, atol=0.1)


def test_the_same_samples_give_the_same_radii_in_any_format(radii):
    as_json = radii(
        "GW170817_posterior_samples_IMRPhenomNRT_uniform_lambdas_prior.json", **COMPONENTS
    )
    np.testing.assert_allclose(as_json, radii(P1800061, **COMPONENTS), atol=0.03)
    as_npy = radii(
        "GW170817.npy", columns=["mc_source", "q", "lambda1", "lambda2", "_"], **COMPONENTS
    )
    np.testing.assert_allclose(
        as_npy, radii("gw170817_gwtc1_lowspin_posterior.npz", **COMPONENTS), atol=0.03
    )


@pytest.mark.parametrize(
    ("file", "snr"), [("bilby_O5_result.json", 26), ("bilby_ECC_result.hdf5", 441)]
)
def test_bilby_results_need_no_options(shared, radii, file, snr):
    event = ccal.ingest(shared / "posteriors" / file).isel(event=0)
    assert (event.tidal_prior.item(), event.pe_mass_prior.item()) == ("tilde-positive", "chirp-q")
    assert event.snr == pytest.approx(snr, abs=0.5)
    np.testing.assert_allclose(event.injected_mass, [1.42, 1.31], atol=1e-4)
    assert event.injected_lambda_tilde.item() == pytest.approx(373.7, abs=0.1)
    low, _, high = radii(file).T
    assert np.all((low < [11.77, 11.84]) & (high > [11.77, 11.84]))


def test_gw190425_matches_a_sum_with_a_narrow_kernel(shared, radii, lvc_set):
    """The listed brute-force median, 11.72 km, is what this sum gives at a width of 40."""
    file, few = "gw190425_phenompnrt-ls_posterior.npz", lvc_set.isel(eos=slice(None, None, 8))
    with np.load(shared / "posteriors" / file) as samples:
        m1, m2, *tides = (
            samples[k] for k in ("mass_1_source", "mass_2_source", "lambda_1", "lambda_2")
        )
    tilde, a, b = (lambda_tilde(m1, m2, *pair) for pair in (tides, (1, 0), (0, 1)))
    predicted = lambda_tilde(m1, m2, *(curves_at(few, "tidal_deformability", m) for m in (m1, m2)))
    joint = np.exp(-0.5 * ((tilde - predicted) / 10) ** 2) * (m1 < few.maximum_mass.values[:, None])
    joint *= a * b / np.minimum(tilde, np.minimum(5000 * a, 10_000 * b))
    expected = [weighted_quantiles(curves_at(few, "radius", m), joint)[::2] for m in (m1, m2)]
    np.testing.assert_allclose(
        radii(file, few, **COMPONENTS), expected, atol=0.04
    )  # the sum is noisy


def test_gw230529_matches_a_sum_over_its_samples(shared, eos):
    events = ccal.ingest(shared / "posteriors" / "GW230529.npz", **COMPONENTS)
    mass, tidal = events.mass_2_source.values, events.lambda_2.values
    predicted = curves_at(eos, "tidal_deformability", mass)
    mirrored = (tidal, -tidal, np.where(predicted < 5000, 10_000 - tidal, np.inf))
    joint = sum(np.exp(-0.5 * ((image - predicted) / 200) ** 2) for image in mirrored)
    joint *= mass < eos.maximum_mass.values[:, None]
    star = ccal.run(events, eos).isel(mass_prior=0, event=0, star=1)
    np.testing.assert_allclose(
        star.radius, weighted_quantiles(curves_at(eos, "radius", mass), joint), atol=0.06
    )
    np.testing.assert_allclose(
        star.mass[:3], weighted_quantiles(mass, joint.sum(axis=0))[:3], atol=0.01
    )


def test_a_black_hole_and_negative_components(radii):
    assert np.isnan(radii("GW230529.npz", **COMPONENTS)).tolist() == [[True] * 3, [False] * 3]
    assert np.isfinite(radii("lalinference_posterior_samples.dat", tidal_prior="tilde")).all()
    with pytest.raises(ccal.CcalError, match="negative Lambda"):
        radii("lalinference_posterior_samples.dat", tidal_prior="tilde-positive")


def test_the_lvc_set_refuses_gw170817(shared, radii, lvc_set, tmp_path):
    with pytest.raises(ccal.CcalError, match="spectral:N"):
        radii(P1800061, lvc_set, **COMPONENTS)
    np.savetxt(tmp_path / "renamed.txt", lvc_set.coefficients[:5])
    assert ccal.load_eos(tmp_path / "renamed.txt").attrs["conditioned_on"] == ["GW170817"]


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ("bilby_bbh_a_result.json", "no tidal parameters"),
        ("uniform_mass_prior_common_eos_20hz_lowfreq_posteriors.hdf", "common EoS"),
        ("lalinference_test.hdf5", "none of its columns"),
        ("rift_all.net", "likelihood grid"),
        ("posterior_samples_one_row.dat", "1 sample;"),
        ("git_lfs_pointer.hdf", "Git LFS"),
    ],
)
def test_refusals_name_the_true_cause(shared, file, cause):
    with pytest.raises(ccal.CcalError, match=f"{file}: .*{cause}"):
        ccal.ingest(shared / "refuse" / file)


@pytest.mark.parametrize(
    ("path", "radius", "tidal", "maximum"),
    [
        ("gwxtreme/APR4_EPP_mass_radius_k.txt", 11.32, 248, 2.159),
        ("gwxtreme/APR4_EPP_mass_lambda.txt", np.nan, 248, 2.159),
        ("jester/APR4_EPP.npz", 11.32, 248, 2.159),
        ("jester/SLY.npz", 11.78, 314, 2.054),
        ("dd2/DD2_25-Sept-2017.rns", 13.20, 687, 2.418),
        ("dd2/DD2_25-Sept-2017.rns.txt", 13.20, 687, 2.418),
        ("dd2/DD2_sequence.txt", 13.20, 687, 2.418),
        ("nmma_new/ALF2.dat", 13.19, 757, 2.087),
        ("lal/LALSimNeutronStarEOS_GMSR_BSK14_BSK24.dat", 11.17, 213, 1.899),
    ],
)
def test_eos_files_match_the_library_eos_that_they_hold(shared, path, radius, tidal, maximum):
    row = ccal.summary(ccal.load_eos(shared / "eos" / path)).iloc[0]
    np.testing.assert_allclose(
        [row["radius_1.4"], row["maximum_mass"]], [radius, maximum], rtol=0.007
    )
    assert row["lambda_1.4"] == pytest.approx(tidal, rel=0.06)


def test_nmma_tables_take_their_weights_by_number(shared, events):
    tables = ccal.load_eos(shared / "eos" / "nmma_chiralEFT_MTOV")
    file = shared / "eos" / "chiralEFT_MTOV_weighting.dat"
    expected = np.loadtxt(file)[tables.eos.values.astype(int) - 1]
    assert tables.sizes["eos"] == 41
    np.testing.assert_allclose(
        ccal.run(events, tables, eos_prior=file).eos_prior, expected / expected.sum()
    )


def test_a_compose_table_gets_a_crust(shared):
    table = ccal.load_eos(shared / "eos" / "compose_CMF")
    assert "attached the SLy crust" in table.attrs["notes"][0]
    assert 13 < table.radius.sel(eos="compose_CMF", mass=1.4) < 14


def test_solving_a_table_reproduces_its_twin_stars(shared):
    folder = shared / "eos" / "twin_stars"
    eos = ccal.load_eos(folder)
    has_twins = eos.twin_radius.notnull().any("mass").to_series().to_dict()
    assert has_twins == {
        "DBHF_2010": True,
        "macro-DBHF_2010": True,
        "macro-SKI5": False,
        "macro-SKI5_2006": True,
    }
    solved, published = (eos.sel(eos=name) for name in ("DBHF_2010", "macro-DBHF_2010"))
    assert solved.maximum_mass.item() == pytest.approx(published.maximum_mass.item(), rel=1e-3)
    for name in ("radius", "twin_radius"):
        np.testing.assert_allclose(solved[name][50:], published[name][50:], rtol=0.008)

    # The published Lambdas are 15-60% higher: they come from differencing this sparse table for
    # its sound speed. So Lambda is checked against a second solver instead.
    matter = np.loadtxt(folder / "DBHF_2010.csv", delimiter=",", skiprows=1).T[:2]
    for central in (5.15e14, 1.45e15, 1.9e15):
        to_metres = 1000 * KILOGRAM_PER_CUBIC_METRE
        mass, radius, tidal = textbook_star(*matter * to_metres, central * to_metres)
        star = solved[["radius", "tidal_deformability"]].interp(mass=mass)
        np.testing.assert_allclose(
            [star.radius, star.tidal_deformability], [radius, tidal], rtol=0.003
        )
