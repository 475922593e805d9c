"""`ccal combine` against quadrature, closed forms and brute force."""

import io

import lalsimulation
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import ccal
from ccal import CcalError
from ccal.kernels.mixtures import Mixture
from ccal.models.eos import pressures
from ccal.simulation.detectors import known_network
from ccal.simulation.overlaps import Overlaps
from ccal.simulation.population import draw_circumstances
from tests.closed_form import ClosedFormEvent
from tests.conftest import PRIORS, command, sample
from tests.references import LEVELS, MASS_PRIORS, curves_at, lambda_tilde, masses
from tests.test_signals import moved


def closed_form_events(count, error, seed=0):
    """Noisy observations of SLy binaries."""
    rng, truth, events = np.random.default_rng(seed), ccal.load_eos("SLy"), []
    for _ in range(count):
        chirp, q = rng.uniform(1.1, 1.35), rng.uniform(0.75, 0.95)
        pair = masses(chirp, q)
        tilde = lambda_tilde(
            *pair, *(curves_at(truth, "tidal_deformability", [m])[0, 0] for m in pair)
        )
        sigma = error * rng.uniform(0.5, 1.5)
        events.append(ClosedFormEvent(chirp, q, 0.06, tilde + sigma * rng.normal(), sigma, 0, 200))
    return events


def ingested(events, count=4000):
    tables = {f"e{i}": sample(event, count, seed=i) for i, event in enumerate(events)}
    return ccal.ingest(tables, **PRIORS)


def exact_log_evidence(event, eos):
    low = event.mass_ratio - 5 * event.mass_ratio_error
    grid = np.meshgrid(low + (1 - low) * (np.arange(36) + 0.5) / 36, np.linspace(-3.5, 3.5, 8))
    q, z = (
        grid[0].ravel(),
        (1 + event.redshift) * np.exp(grid[1].ravel() * event.redshift_error) - 1,
    )
    mass = masses(event.chirp_mass * (1 + event.redshift) / (1 + z), q)
    tilde = lambda_tilde(*mass, *(curves_at(eos, "tidal_deformability", m) for m in mass))
    terms = np.exp(event.log_likelihood(z, q, tilde)) * (mass[0] * (1 + z)) ** 2
    terms *= mass[0] <= eos.maximum_mass.values[:, None]
    return np.log(terms.sum(axis=1) + 1e-300), terms, mass


def quantiles(values, log_weight):
    order = np.argsort(values)
    weight = np.exp(log_weight - log_weight.max())[order]
    return np.interp(LEVELS, (weight.cumsum() - weight / 2) / weight.sum(), values[order])


@pytest.fixture(scope="module")
def results(events, eos):
    return ccal.run(events, eos, mass_prior=["pe", "double-gaussian"])


def test_a_hundred_events_match_quadrature():
    events, eos = closed_form_events(100, 250), ccal.load_eos("spectral:3000").compute()
    joint = ccal.combine(ccal.run(ingested(events), eos)).isel(mass_prior=0)
    rows = np.array([exact_log_evidence(event, eos)[0] for event in events])
    total, radius = rows.sum(axis=0), eos.radius.sel(mass=1.4).values
    exact = quantiles(radius, total)
    print(
        "Share of the width:",
        miss := abs(joint.radius.sel(mass=1.4) - exact).max().item() / np.ptp(exact),
    )
    assert miss < 0.15
    assert joint.maximum_mass.values == pytest.approx(
        quantiles(eos.maximum_mass.values, total), abs=0.02
    )
    for count in (0, 1, 10, 100):
        width = np.ptp(quantiles(radius, rows[:count].sum(axis=0)))
        assert joint.radius_width.sel(event_count=count, method="nearest") == pytest.approx(
            width, rel=0.1
        )

    def moments(log_weight):
        weight = np.exp(log_weight - log_weight.max())
        return np.average(radius, weights=weight), np.cov(radius, aweights=weight, ddof=0) ** 0.5

    without = np.array([moments(total - row) for row in rows])
    pulls = (moments(total)[0] - without[:, 0]) / without[:, 1]
    assert joint.pull.values == pytest.approx(pulls, abs=0.06)

    _, terms, mass = exact_log_evidence(events[0], eos)
    weights = np.log(terms + 1e-300) + (total - rows[0])[:, None]
    for star in range(2):
        expected = quantiles(curves_at(eos, "radius", mass[star]).ravel(), weights.ravel())
        assert joint.star_radius.values[0, star] == pytest.approx(
            expected, abs=0.15 * np.ptp(expected)
        )


def test_stores_and_selections_combine_as_one(results):
    whole = ccal.combine(results, exclude="e4")
    parts = ccal.combine([results.isel(event=[0, 1]), results.isel(event=[2, 3, 4])], only="e[0-3]")
    xr.testing.assert_allclose(parts.compute(), whole.compute())
    alone = ccal.combine(results, only="e2", mass_prior="double-gaussian")
    own = results.sel(event=["e2"], mass_prior=["double-gaussian"])
    assert alone.star_radius.values == pytest.approx(own.radius.values, abs=0.01)
    assert alone.effective_eos_count.item() == pytest.approx(
        own.effective_eos_count.item(), rel=1e-4
    )


def test_probability_errors_cover_the_scatter(eos):
    few = eos.isel(eos=np.argsort(abs(eos.tidal_deformability.sel(mass=1.4).values - 380))[:150:30])
    tables = {f"e{seed}": sample(seed=seed) for seed in range(60)}
    results = ccal.run(ccal.ingest(tables, **PRIORS), few)
    joints = [ccal.combine(results.isel(event=slice(i, i + 3))) for i in range(0, 60, 3)]
    scatter = np.std([joint.eos_probability for joint in joints], axis=0)
    assert 0.7 < np.mean([joint.eos_probability_error for joint in joints]) / scatter.mean() < 2.5


def test_too_few_eos_are_unresolved_not_narrow(eos):
    joint = ccal.combine(ccal.run(ingested(closed_form_events(20, 12), 1500), eos))
    assert (joint.status.item(), joint.effective_eos_count.item() < 10) == ("unresolved", True)
    for name in (
        "radius",
        "tidal_deformability",
        "maximum_mass",
        "star_radius",
        "pressure",
        "pull",
    ):
        assert joint[name].isnull().all(), name
    assert joint.eos_probability.sum() == pytest.approx(1)


def test_nothing_counts_twice(results, events, eos):
    renamed = results.isel(event=[0]).assign_coords(event=["again"])
    for second in (results.isel(event=[0]), renamed):
        with pytest.raises(CcalError, match="are one event"):
            ccal.combine([results, second])
    with pytest.raises(CcalError, match="GW190425_low, gw190425-high are one event"):
        ccal.combine(
            results.isel(event=[0, 1]).assign_coords(event=["GW190425_low", "gw190425-high"])
        )
    with pytest.raises(CcalError, match="already conditioned on J0030"):
        ccal.combine(
            results.assign_attrs(conditioned_on=["J0030"]), nicer={"J0030+0451": star_samples()}
        )
    with pytest.raises(CcalError, match="results 2: its EoS set is not the first's"):
        ccal.combine([results, ccal.run(events, eos.isel(eos=slice(50)))])


def test_an_event_that_the_set_misses_is_not_dropped_silently(eos):
    tables = {"fine": sample(), "heavy": sample(ClosedFormEvent(3.2, 0.9, 0.03, 20, 10, 0.1, 10))}
    with pytest.raises(CcalError, match=r"heavy cannot be combined.*no_eos_supports"):
        ccal.combine(ccal.run(ccal.ingest(tables, **PRIORS), eos))


STAR = stats.multivariate_normal([1.4, 12.6], [[0.15**2, 0.12], [0.12, 1.0]])


def star_samples(edge=np.inf, count=8000):
    rng = np.random.default_rng(0)
    points = STAR.rvs(3 * count, random_state=rng)
    points = points[points[:, 1] < edge][:count]
    return pd.DataFrame(
        np.repeat(points, rng.integers(1, 5, count), axis=0), columns=["M", "R (km)"]
    )


@pytest.mark.parametrize("edge", [np.inf, 13.0])
def test_mass_radius_evidence_matches_its_closed_form(results, eos, edge):
    joint = (
        ccal.combine(results, nicer={"star": star_samples(edge)})
        .sel(event="star")
        .isel(mass_prior=0)
    )
    grid = np.arange(0.8, 2.2, 0.005)
    radius = curves_at(eos, "radius", grid)
    terms = STAR.pdf(np.stack(np.broadcast_arrays(grid, radius), -1)) * (
        grid < eos.maximum_mass.values[:, None]
    )
    inside = (radius[:, 40:200].max(axis=1) < edge) & (
        terms.sum(axis=1) > 0.05 * terms.sum(axis=1).max()
    )
    exact = np.log(terms.sum(axis=1) * 0.005 / stats.norm.cdf(edge, 12.6, 1))
    misses = (joint.log_evidence.values - exact)[inside]
    assert np.sqrt(np.mean(misses**2)) < 0.06
    assert 0.4 < np.sqrt(np.mean((misses / joint.log_evidence_error.values[inside]) ** 2)) < 1.7
    at_edge = abs(radius[:, 120] - 13) < 0.1
    assert (joint.log_evidence.values - exact)[at_edge].mean() == pytest.approx(0, abs=0.15)
    assert np.isfinite(joint.log_evidence).all()


def test_mass_radius_files_read_alike(results, tmp_path):
    table = star_samples(count=500)
    unique = table.groupby([*table.columns]).size().rename("Weight").reset_index()
    np.savetxt(tmp_path / "bare.dat", table.values[:, ::-1])
    np.savez(tmp_path / "named.npz", mass=table.M, radius=table["R (km)"], metadata={"a": 1})
    (tmp_path / "sheet.csv").write_text("My star\r\n\r\n" + unique.to_csv(sep=";", index=False))
    rows = [
        ccal.combine(results, nicer=path).log_evidence[0, -1].values for path in tmp_path.iterdir()
    ]
    assert np.ptp(rows, axis=0)[rows[0] > -4].max() < 0.02
    np.savetxt(tmp_path / "three.txt", unique.values)
    with pytest.raises(CcalError, match=r"three\.txt: its 3 columns have no names"):
        ccal.combine(results, nicer=tmp_path / "three.txt")
    with pytest.raises(CcalError, match="in Msun and km"):
        ccal.combine(results, nicer={"metres": table * [1, 1000]})


def test_a_pulsar_is_a_normal_integral(results, eos):
    joint = ccal.combine(results, pulsars=["2.3,0.1"])
    expected = stats.norm.logcdf(eos.maximum_mass, 2.3, 0.1)
    assert joint.log_evidence.values[0, -1] == pytest.approx(expected, abs=1e-4)
    assert joint.maximum_mass[0, 2] > ccal.combine(results).maximum_mass[0, 2] + 0.05
    with pytest.raises(CcalError, match="MASS,SIGMA"):
        ccal.combine(results, pulsars=["2.3"])


def test_the_chance_of_detection_matches_simulated_binaries():
    chances, network = (
        ccal.detection_probability("O5", threshold=10, max_distance=475),
        known_network("O5"),
    )
    drawn = pd.DataFrame(draw_circumstances(1200, 5)).to_dict("records")
    for i, j in ((7, 6), (11, 7)):
        mass = {
            "mass_1_source": chances.mass_1[i].item(),
            "mass_2_source": chances.mass_2[j].item(),
        }
        binaries = (
            moved(100.0, **mass, lambda_1=0.0, lambda_2=0.0)._replace(**row) for row in drawn
        )
        seen = np.mean([Overlaps(binary, network).snr > 10 for binary in binaries])
        assert chances[i, j] == pytest.approx(seen, abs=0.04)


def test_renormalising_divides_by_the_detected_share(results, eos):
    grid = np.linspace(0.5, 4, 80)
    chance = xr.DataArray(np.outer(grid, grid) ** 1.25 / 40, {"mass_1": grid, "mass_2": grid})
    options = {"mass_prior": "double-gaussian", "pulsars": [(2.0, 0.05)]}
    plain, joint = (
        ccal.combine(results, **options),
        ccal.combine(results, renormalise=chance, **options),
    )
    mass = np.linspace(1, 4, 3001)
    below = np.cumsum(np.sqrt(MASS_PRIORS["double-gaussian"](mass, mass)) * mass**1.25)
    share = np.interp(eos.maximum_mass, mass, below / below[-1]) ** 2
    assert joint.selection.values[0] == pytest.approx(share, rel=2e-3)
    expected = plain.eos_probability.values[0] / share**5 / (eos.maximum_mass.values - 1)
    assert joint.eos_probability.values[0] == pytest.approx(
        expected / expected.sum(), rel=0.02, abs=1e-9
    )
    with pytest.raises(CcalError, match="pe is not a population"):
        ccal.combine(results, renormalise=chance)


def test_refining_matches_brute_force_whatever_the_seed(eos):
    events, options = ingested(closed_form_events(12, 100), 2000), {"pulsars": [(2.1, 0.05)]}
    brute = ccal.combine(ccal.run(events, ccal.load_eos("spectral:40000", seed=3)), **options)
    assert brute.effective_eos_count > 600
    for seed in (0, 1):
        refined = ccal.combine(ccal.run(events, eos), refine=True, seed=seed, **options)
        assert refined.effective_eos_count >= 1000
        for name, place in {
            "radius": {"mass": [1.4, 2.0]},
            "maximum_mass": {},
            "coefficients": {},
            "pressure": {"density": refined.density[[15, 35]]},
            "star_radius": {"event": "e0"},
        }.items():
            found, expected = refined[name].sel(place).values, brute[name].sel(place).values
            miss = abs(found - expected) / np.ptp(expected, axis=-1, keepdims=True)
            print(name, miss.max())
            assert miss.max() < 0.1, name
        assert refined.radius_width.values == pytest.approx(brute.radius_width.values, rel=0.15)


def test_refining_needs_a_known_prior(events, eos):
    others = ccal.load_eos(["spectral:50", "SLy"])
    for results in (ccal.run(events, others), ccal.run(events, eos, eos_prior="flat-radius")):
        with pytest.raises(CcalError, match="must know the prior"):
            ccal.combine(results, refine=True)


def test_a_mixture_is_a_normalised_density():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4, 3000)) + 3 * (rng.random(3000) < 0.5)
    mixture = Mixture(points, np.zeros(3000), rng)
    drawn = mixture.draw(50_000, rng)
    ratio = stats.norm.pdf(drawn).prod(axis=0) / np.exp(mixture.log_density(drawn))
    assert ratio.mean() == pytest.approx(1, abs=0.03)


def test_pressures_match_their_definition_and_lal(eos):
    found = pressures("polytrope", np.array([[34.4, 3.0, 2.8, 2.6]]), np.array([10**14.7, 1e15]))
    assert found[0] == pytest.approx([10**34.4, 10 ** (34.4 + 0.3 * 2.8)], rel=5e-3)
    gamma = eos.coefficients.values[0]
    model = lalsimulation.SimNeutronStarEOS4ParameterSpectralDecomposition(*gamma)
    density = lalsimulation.SimNeutronStarEOSRestMassDensityOfPseudoEnthalpy(0.2, model) / 1000
    pressure = lalsimulation.SimNeutronStarEOSPressureOfPseudoEnthalpy(0.2, model) * 10
    assert pressures("spectral", gamma[None], np.array([density])) == pytest.approx(
        pressure, rel=0.01
    )


def test_the_commands(results, tmp_path):
    ccal.save(results, tmp_path / "results")
    options = ("--pulsar", "2.08,0.07", "--renormalise", "O5", "--mass-prior", "double-gaussian")
    assert (
        "--max-distance" in command("combine", "results", *options, cwd=tmp_path, status=1).stderr
    )
    options += ("--threshold", "10", "--max-distance", "475")
    assert (
        "radius_1.4"
        in command("combine", "results", *options, "--to", "joint", cwd=tmp_path).stdout
    )
    assert (
        "--overwrite"
        in command("combine", "results", "--to", "joint", cwd=tmp_path, status=1).stderr
    )
    joint = xr.open_zarr(tmp_path / "joint")
    assert joint.radius.dims == ("mass_prior", "mass", "quantile")
    listed = pd.read_csv(
        io.StringIO(command("summary", "joint", "--events", "--csv", cwd=tmp_path).stdout)
    )
    assert listed.pull.values == pytest.approx(joint.pull.values[0], rel=1e-4)
    page = ccal.report(ccal.open_store(tmp_path / "joint"), tmp_path / "joint.html").read_text()
    assert f"R(1.4) = {joint.radius.sel(mass=1.4).values[0, 2]:.2f} km" in page


def test_the_multi_messenger_example(shared):
    files = ("low_spin_PhenomPNRT_posterior_samples.dat.gz", "gw190425_phenompnrt-ls_posterior.npz")
    events = ccal.ingest([shared / "posteriors" / file for file in files], **PRIORS)
    results = ccal.run(events, ccal.load_eos("spectral:5000")).compute()
    joint = ccal.combine(
        results, nicer=str(shared / "nicer" / "*.npz"), pulsars=[(2.08, 0.07), (2.01, 0.04)]
    )
    assert joint.messenger.values.tolist() == ["gw", "gw", "nicer", "nicer", "pulsar"]
    assert "counts once" in joint.attrs["notes"][0]
    assert joint.radius.sel(mass=1.4, quantile=0.5).item() == pytest.approx(12.45, abs=0.65)
    with pytest.raises(CcalError, match="are one event"):
        ccal.combine(results, nicer=shared / "nicer")
