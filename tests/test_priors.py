from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import kstest, uniform

import ccal
from ccal.kernels import tides
from ccal.kernels.events.edges import abrupt_ends
from ccal.kernels.events.tidal_priors import (
    FLAT_IN_COMPONENTS,
    POSITIVE_COMPONENTS,
    tidal_prior_density,
)
from ccal.models.eos_priors import flat_in_radius
from ccal.models.mass_priors import BUILT_IN, prior_ratio
from ccal.models.prior_bounds import bounds_reached
from ccal.readers.eos_weights import read_weights
from ccal.readers.mass_prior import read_mass_prior
from tests.conftest import PRIORS, TYPICAL, sample
from tests.references import lambda_tilde, masses


@pytest.mark.parametrize("kind", [FLAT_IN_COMPONENTS, POSITIVE_COMPONENTS])
def test_removing_a_tidal_prior_leaves_it_flat(kind):
    """Flat in the components is flat in (Lambda-tilde, delta) too; only the bounds differ."""
    rng, totals = np.random.default_rng(0), []
    for q in (0.6, 0.95):
        lambdas = rng.uniform(0, [[3000], [6000]], (2, 1_000_000))
        (a, b), (c, d) = tides.tilde_coefficients(q), tides.delta_coefficients(q)
        volume = 1.0
        if kind == POSITIVE_COMPONENTS:
            lambdas, volume = (
                lambdas[:, abs(c * lambdas[0] + d * lambdas[1]) < 400],
                abs(a * d - b * c),
            )
        tilde = lambda_tilde(1, q, *lambdas)
        mass = np.outer([1, q], np.ones(tilde.size))
        density = tidal_prior_density(kind, np.array([3000.0, 6000, 400]), mass, tilde)
        totals += list(np.histogram(tilde, np.linspace(100, 2100, 6), weights=volume / density)[0])
    np.testing.assert_allclose(totals, np.mean(totals), rtol=0.02)


@pytest.mark.parametrize(
    "pe_prior", ["components", "chirp-q", "components-source", "chirp-q-source"]
)
def test_reweighting_prior_samples_gives_the_new_prior(pe_prior):
    rng = np.random.default_rng(0)
    z = rng.uniform(0, 1, 3_000_000)
    if pe_prior.startswith("components"):
        mass = np.sort(rng.uniform(0.5, 4.2, (2, z.size)), axis=0)[::-1]
    else:
        mass = np.array(masses(rng.uniform(0.5, 3.7, z.size), rng.uniform(0.4, 1, z.size)))
    mass = mass if pe_prior.endswith("source") else mass / (1 + z)
    weight = prior_ratio(BUILT_IN["uniform"], pe_prior, mass, z) * (mass[0] < 2)
    means = [np.average(values, weights=weight) for values in (*mass, z)]
    np.testing.assert_allclose(means, [5 / 3, 4 / 3, 0.5], atol=0.003)


def test_the_jacobian_is_recovered_without_redshifts(eos):
    columns = sample(replace(TYPICAL, redshift_error=0.02))
    bare = {name: values for name, values in columns.items() if name != "redshift"}
    results = ccal.run(
        ccal.ingest({"with": columns, "without": bare}, **PRIORS), eos, mass_prior="uniform"
    )
    np.testing.assert_allclose(*results.mass[0], atol=1e-5)


def test_effective_sample_size_is_kishs(events, eos):
    one = ccal.event_samples(events, "e0")
    weight = (one.mass_1_source**8 / (1 + one.redshift) ** 2).values
    results = ccal.run(events, eos, mass_prior={"steep": lambda m1, m2: m1**8})
    found = results.effective_sample_size.sel(mass_prior="steep", event="e0")
    assert found == pytest.approx(weight.sum() ** 2 / np.sum(weight**2))


@pytest.mark.parametrize(
    ("text", "density"),
    [
        (
            "mass_1_source = Gaussian(mu=1.4, sigma=0.2)\nmass_2_source = PowerLaw(2, 1, 3)",
            lambda m1, m2: np.exp(-0.5 * ((m1 - 1.4) / 0.2) ** 2) * m2**2,
        ),
        (
            "# comment\r\nchirp_mass_source = bilby.gw.prior.UniformInComponentsChirpMass("
            "minimum=0.4, maximum=2 * 2.2)\r\n\r\n"
            "mass_ratio = UniformInComponentsMassRatio(minimum=0.125, maximum=1, "
            "latex_label='$q$')\r\nmass_1_source = Constraint(minimum=0, maximum=1.5)\r\n"
            "psi = Uniform(minimum=0, maximum=np.pi)",
            lambda m1, m2: m1 <= 1.5,
        ),
        (
            "total_mass_source = Uniform(2, 4)\nsymmetric_mass_ratio = Uniform(0.1, 0.25)",
            lambda m1, m2: (m1 - m2) / (m1 + m2) ** 2,
        ),
    ],
)
def test_prior_files(tmp_path, text, density):
    (tmp_path / "own.prior").write_text(text)
    prior, columns = read_mass_prior(str(tmp_path / "own.prior")), sample()
    mass = columns["mass_1_source"], columns["mass_2_source"]
    found, expected = prior.density(*mass), density(*mass)
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-6)
    assert (prior.name, prior.frame) == ("own", "source")


def test_the_pes_own_prior_file_changes_nothing(events, eos, tmp_path):
    (tmp_path / "same.prior").write_text("mass_1 = Uniform(0.5, 5)\nmass_2 = Uniform(0.5, 5)")
    results = ccal.run(events, eos, mass_prior=["pe", tmp_path / "same.prior"])
    np.testing.assert_allclose(*results.radius, atol=1e-5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass_1 = Uniform(1, 2)", "two independent"),
        ("mass_1 = Uniform(1, 2)\nmass_2_source = Uniform(1, 2)", "mixes"),
        ("mass_1 = Cauchy(1, 2)\nmass_2 = Uniform(1, 2)", "Cauchy"),
        ("mass_1 = Uniform(1)\nmass_2 = Uniform(1, 2)", "needs maximum"),
        ("mass_1 = Uniform(1, open('ran', 'w'))\nmass_2 = Uniform(1, 2)", "number for maximum"),
        ("mass_1 = Uniform(1, 2\nmass_2 = Uniform(1, 2)", "cannot parse"),
    ],
)
def test_bad_prior_files(tmp_path, monkeypatch, text, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.prior").write_text(text)
    with pytest.raises(ccal.CcalError, match=rf"bad\.prior: .*{message}"):
        read_mass_prior("bad.prior")
    assert not (tmp_path / "ran").exists()


def test_reweighting_needs_the_pes_mass_prior(eos):
    events = ccal.ingest(sample(), name="mine", tidal_prior="components")
    assert ccal.run(events, eos).status.item() == "ok"
    with pytest.raises(ccal.CcalError, match=r"mine: .*--pe-mass-prior"):
        ccal.run(events, eos, mass_prior="uniform")


def test_a_log_density_is_refused(events, eos):
    with pytest.raises(ccal.CcalError, match="not its logarithm"):
        ccal.run(events, eos, mass_prior=lambda m1, m2: -m1)


@pytest.mark.parametrize(
    "kept",
    [
        lambda m1, m2: m2 / m1 > 0.85,
        lambda m1, m2: m1 < 1.58,
        lambda m1, m2: tides.chirp_mass(m1, m2) < 1.26 * (1 + 0.5e-5),
    ],
)
def test_a_prior_wider_than_the_pes_is_refused(eos, kept):
    columns = sample(count=6000)
    detector = (columns[f"mass_{star}_source"] * (1 + columns["redshift"]) for star in (1, 2))
    inside = kept(*detector)
    events = ccal.ingest(
        {"cut": {name: values[inside] for name, values in columns.items()}}, **PRIORS
    )
    with pytest.raises(ccal.CcalError, match=r"cut: .*uniform has support outside"):
        ccal.run(events, eos, mass_prior="uniform")


def test_a_steep_natural_edge_is_not_a_bound():
    """A loud event's chirp mass is like this: a half-Gaussian, blurred by a tenth of its width."""
    rng = np.random.default_rng(0)

    def share_cut(draw):
        return np.mean([np.isfinite(abrupt_ends(draw())[0]) for _ in range(1000)])

    assert share_cut(lambda: abs(rng.normal(size=2500)) + 0.1 * rng.normal(size=2500)) == 0
    assert share_cut(lambda: rng.gamma(3, size=2500)) < 0.03
    assert share_cut(lambda: (x := rng.normal(size=2500))[x > -1.5]) > 0.97


@pytest.mark.parametrize(("cut", "is_bound"), [(-2.2, False), (-1.4, True)])
def test_a_bound_on_the_chirp_mass_must_hold_many_samples(cut, is_bound):
    rng = np.random.default_rng(0)
    offset = (normal := rng.normal(size=20_000))[normal > cut]
    mass = np.array(tides.component_masses(1.2 + 1e-5 * offset, rng.normal(0.7, 0.03, offset.size)))
    found = [bound.description for bound in bounds_reached(mass, np.zeros(offset.size))]
    assert found == ["chirp mass = 1.2"] * is_bound


def test_a_bound_that_does_not_matter_is_accepted(eos):
    columns = sample(count=6000)
    q = columns["mass_2_source"] / columns["mass_1_source"]
    tables = {
        str(low): {name: values[q > low] for name, values in columns.items()} for low in (0.7, 0.85)
    }
    events = ccal.ingest(tables, **PRIORS)
    assert (ccal.run(events, eos, mass_prior=lambda m1, m2: m2 / m1 > 0.85).status == "ok").all()
    assert ccal.run(events.sel(event="0.7"), eos, mass_prior="uniform").status.item() == "ok"


def test_flat_radius_is_flat_over_the_range_covered():
    radius = np.append(np.random.default_rng(0).normal(12, 0.8, 3000), np.nan)
    weights = flat_in_radius(radius)
    drawn = np.random.default_rng(1).choice(radius, 20_000, p=weights)
    span = np.nanmin(radius), np.nanmax(radius) - np.nanmin(radius)
    assert kstest(drawn, uniform(*span).cdf).statistic < 0.05  # the outermost EoS is a step of 0.04
    assert weights[-1] == 0


def test_eos_weights_act_as_copies_do(events, eos):
    weighted = ccal.run(
        events, eos.isel(eos=range(300)), eos_prior=[2] * 100 + [1] * 100 + [0] * 100
    )
    copied = ccal.run(events, eos.isel(eos=[*range(200), *range(100)]))
    np.testing.assert_allclose(weighted.radius, copied.radius, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0.1\n0.3\n0.6\n", "abc"),
        ("Weights of run 7\r\n\r\n0,1\r\n0,3\r\n0,6\r\n", "abc"),
        ("eos,weight\nC.dat,6\na,1\nb,3\nother,5\n", "abc"),
        ('name;weight\n"a";0,1\n"b";0,3\n"c";0,6\n', "abc"),
        ("3\n9\n1\n6 # the last\n", "314"),
        ("Weight,Remarks,EoS\n1,x,a\n3,y,b\n6,z,c\n", "abc"),
        ("0,1\n1,3\n2,6\n", "012"),
    ],
)
def test_weight_files(tmp_path, text, names):
    (tmp_path / "weights").write_text(text)
    np.testing.assert_allclose(read_weights(str(tmp_path / "weights"), names), [0.1, 0.3, 0.6])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1\n2\n", "2 weights for 3"),
        ("a 1\nb 2\n", "no weight for c"),
        ("1\n-2\n3", "negative"),
        ("a;987\nb;1,234\nc;5\n", "line 2 has 1,234, whose comma may mark thousands"),
        ("log_weight\n1\n2\n3", "logarithms"),
    ],
)
def test_bad_weight_files(tmp_path, text, message):
    (tmp_path / "weights").write_text(text)
    with pytest.raises(ccal.CcalError, match=message):
        read_weights(str(tmp_path / "weights"), "abc")
