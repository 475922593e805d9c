"""EoS files of every kind, written here from curves and matter that are known."""

import http.server
import tarfile
import threading
import zipfile
from functools import partial

import lalsimulation
import numpy as np
import pytest

import ccal
from ccal.readers.eos import lvc_set
from tests.conftest import PRIORS, sample
from tests.references import LEVELS, curves_at, lambda_tilde, textbook_star

SLY = ccal.load_eos("SLy").isel(eos=0).dropna("mass", subset=["radius"])
M, R, L = SLY.mass.values, SLY.radius.values, SLY.tidal_deformability.values
K2 = 1.5 * L * (1.476625 * M / R) ** 5
GRAMS, DYNES, MEV = 7.42616e-25, 8.26272e-46, 1.32383e-12  # per cm^3, cm^2 and fm^3, in m^-2
_MATTER = lalsimulation.SimNeutronStarEOSByName("GPPVA_DD2_BSK24")
P = np.geomspace(1e-24, 9e-10, 400)
E = np.array(
    [lalsimulation.SimNeutronStarEOSEnergyDensityOfPressureGeometrized(p, _MATTER) for p in P]
)


def load(tmp_path, columns, header="", **options):
    np.savetxt(tmp_path / "table.dat", np.transpose(columns), header=header, **options)
    return ccal.load_eos(tmp_path / "table.dat")


def write_compose(folder, rows):
    folder.mkdir(parents=True)
    baryons = 0.98 * E[rows] / MEV / 939
    (folder / "eos.nb").write_text("\n".join(map(str, [1, baryons.size, *baryons])))
    (folder / "eos.t").write_text("1\n1\n0.0")
    lines = [
        f"1 {i} 1 {p / MEV / n} 0 0 0 0 0 {e / MEV / n / 939 - 1} 0"
        for i, (p, e, n) in enumerate(zip(P[rows], E[rows], baryons, strict=True), 1)
    ]
    (folder / "eos.thermo").write_text("\n".join(["939 938 1", *lines]))


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ([R, M, L], ""),
        ([L[::-1], M[::-1], R[::-1]], ""),
        ([M, 1000 * R, K2], ""),
        ([M, R / 1.476625, L, K2], ""),
        ([R, M, L, 0.3 * M], "Radius[km]  Mass[Solar Mass] Lambda Central_pressure[MeV fm-3]"),
        ([1e14 * M, M, 1e5 * R, L], "rhoc m r(cm) LAMBDA"),
        (np.array([R, M, L])[:, np.random.default_rng(0).permutation(M.size)], ""),
        (
            np.hstack([[[900, 40], [0.09, 0.1], [-5, np.nan]], [R, M, L], [[9.7], [2.0], [3]]]),
            "R M Lambda",
        ),
    ],
)
def test_curves_in_any_order_and_unit(tmp_path, columns, header):
    found = load(tmp_path, columns, header).isel(eos=0).sel(mass=M)
    np.testing.assert_allclose([found.radius, found.tidal_deformability], [R, L], rtol=1e-5)
    assert "twin_radius" not in found


@pytest.mark.parametrize(
    ("columns", "header"),
    [
        ([P, E], ""),
        ([E[::-1] / MEV, P[::-1] / MEV], ""),
        ([P / GRAMS, E / GRAMS, 0.95 * E / GRAMS], "pressurec2 energy_densityc2 baryon_density"),
        ([E * 1e6, P * 1e6], "eps[km^-2] P[km^-2]"),
        ([E / GRAMS, P / DYNES, 9e20 * P / E, 6e23 * E / GRAMS], "400"),
    ],
)
def test_matter_in_any_order_and_unit(tmp_path, columns, header):
    row = ccal.summary(load(tmp_path, columns, header, comments="")).iloc[0]
    np.testing.assert_allclose(row.iloc[:3].tolist(), [13.197, 687, 2.418], rtol=3e-3)


@pytest.mark.parametrize(
    ("columns", "header", "message"),
    [
        ([M, R - 1.5, K2], "", "more than one way"),
        ([E * 1e6, P * 1e6], "", "ambiguous"),
        ([P / DYNES, E / GRAMS], "pressure rho", "rest-mass"),
        ([R, M], "", "tidal deformability"),
        ([R, M * 2e30, L], "R M Lambda", "solar masses"),
        ([R[80:], M[80:], L[80:]], "", "lightest star has 1.30"),
        ([[34.0, 34.1], [3, 3], [3, 3], [3, 3]], "", "pascals or dyn"),
    ],
)
def test_what_is_ambiguous_or_incomplete_is_refused(tmp_path, columns, header, message):
    with pytest.raises(ccal.CcalError, match=rf"table\.dat: .*{message}"):
        load(tmp_path, columns, header)


def test_coefficient_files(tmp_path, eos):
    spectral = load(tmp_path, eos.coefficients.values[:3].T[::-1], "gamma3 gamma2 gamma1 gamma0")
    np.testing.assert_array_equal(spectral.radius, eos.radius[:3])
    rows = [[33.384, 33.4], [3.005, 0.5], [2.988, 3], [2.851, 3]]  # the first is Read et al.'s SLy
    polytropes = load(tmp_path, rows, "logp1 gamma1 gamma2 gamma3")
    assert polytropes.radius.sel(mass=1.4).item() == pytest.approx(11.736, rel=0.003)
    assert polytropes.attrs["rejected"] == ["table-1: its coefficients are out of range"]


def test_a_curve_without_radii_gives_evidence_alone(tmp_path, events):
    results = ccal.run(events, load(tmp_path, [M, L]), draws=3)
    np.testing.assert_allclose(
        results.log_evidence, ccal.run(events, ccal.load_eos("SLy")).log_evidence, atol=1e-4
    )
    assert (results.status == "eos_lacks_radius").all()
    assert results.radius.isnull().all()
    assert results.radius_samples.isnull().all()


@pytest.mark.parametrize("container", ["folder", "tar.gz", "zip"])
def test_folders_and_archives_report_what_they_reject(tmp_path, container):
    source = folder = tmp_path / "set"
    write_compose(folder / "whole", slice(None))
    write_compose(folder / "core", E > 5e13 * GRAMS)
    (folder / "curve").mkdir()
    np.savetxt(folder / "curve" / "eos.mr", np.transpose([R, M, L]))
    np.savez(folder / "10.npz", masses_EOS=M, radii_EOS=R, Lambda_EOS=L, p=P, e=E)
    np.savetxt(folder / "9.dat", np.transpose([R, M, L]))
    (folder / "broken.dat").write_text("12 1.4 400\n12 1.5")
    if container == "tar.gz":
        with tarfile.open(source := tmp_path / "set.tar.gz", "w:gz") as archive:
            archive.add(folder, "set")
    elif container == "zip":
        with zipfile.ZipFile(source := tmp_path / "set.zip", "w") as archive:
            for file in folder.rglob("*"):
                archive.write(file, file.relative_to(folder))
    eos = ccal.load_eos(source)
    radii = ccal.summary(eos)["radius_1.4"].to_dict()
    assert radii == pytest.approx(
        {"9": 11.78, "10": 11.78, "curve": 11.78, "whole": 13.2, "core": 13.2}, abs=0.1
    )
    assert eos.attrs["notes"] == ["core: attached the SLy crust below 1.3e+14 g/cm^3"]
    (reason,) = eos.attrs["rejected"]
    assert "broken.dat: line 2 has 2 fields" in reason


@pytest.fixture(scope="module")
def hybrid(tmp_path_factory):
    """DD2 up to a jump in density, then matter with the speed of light as its sound speed."""
    hadronic = P < 5.5e-11
    core = np.geomspace(P[hadronic][-1] * (1 + 1e-9), 3e-9, 200)
    energy = np.append(E[hadronic], 2.1 * E[hadronic][-1] + core - core[0])
    matter = np.append(P[hadronic], core), energy
    return load(tmp_path_factory.mktemp("hybrid"), matter), matter


def test_twin_stars_beyond_a_jump(hybrid):
    eos, (pressure, energy) = hybrid
    overlap = eos.mass[eos.twin_radius[0].notnull()]
    assert 0.03 < np.ptp(overlap.values) < 0.2
    pressure = np.where(
        abs(np.diff(np.log(pressure), prepend=0)) < 1e-6, pressure * 1.002, pressure
    )
    mass, radius, tidal = textbook_star(pressure, energy, 1.35 * energy[-200])
    dense = [
        eos[f"twin_{name}"].fillna(eos[name])[0].interp(mass=mass)
        for name in ("radius", "tidal_deformability")
    ]
    np.testing.assert_allclose(dense, [radius, tidal], rtol=0.01)


def test_twins_share_the_prior_equally(hybrid):
    """Both stars lie where there are twins, so the answer is a sum over four pairings."""
    eos, rng = hybrid[0], np.random.default_rng(0)
    overlap = eos.mass[eos.twin_radius[0].notnull()].values
    m2, m1 = np.sort(rng.uniform(overlap[1], overlap[-2], (2, 60_000)), axis=0)
    branches = [
        eos,
        eos.assign(radius=eos.twin_radius, tidal_deformability=eos.twin_tidal_deformability),
    ]
    (tides_1, tides_2), (radius_1, _) = (
        [[curves_at(branch, name, m)[0] for branch in branches] for m in (m1, m2)]
        for name in ("tidal_deformability", "radius")
    )
    centre, width = np.mean(tides_1[0]), 0.4 * np.mean(tides_1[0])

    def likelihood(tilde):
        return np.exp(-0.5 * ((tilde - centre) / width) ** 2)

    terms = np.array([[likelihood(lambda_tilde(m1, m2, a, b)) for b in tides_2] for a in tides_1])
    columns = {"m1_source": m1, "m2_source": m2, "lambdat": rng.normal(centre, width, m1.size)}
    events = ccal.ingest(columns, tidal_prior="tilde")
    results = ccal.run(events, eos, draws=20_000).isel(mass_prior=0, event=0)
    one_branch = ccal.evidence(events, eos.drop_vars(["twin_radius", "twin_tidal_deformability"]))
    ratio = np.exp(results.log_evidence.item() - one_branch.log_evidence.item())
    assert ratio == pytest.approx(terms.mean() / terms[0, 0].mean(), rel=0.02)
    truth = np.quantile(
        np.ravel(radius_1), LEVELS, weights=terms.sum(axis=1).ravel(), method="inverted_cdf"
    )
    np.testing.assert_allclose(results.radius.sel(star=1), truth, atol=0.04)
    dense = np.mean(results.radius_samples.sel(star=1).values < radius_1[0].min() - 0.02)
    assert dense == pytest.approx(terms[1].sum() / terms.sum(), abs=0.02)


def test_a_set_with_twins_leaves_the_others_unchanged(hybrid, tmp_path):
    np.savetxt(tmp_path / "hybrid.dat", np.transpose(hybrid[1]))
    events, sources = (
        ccal.ingest(sample(), **PRIORS),
        ["SLy", tmp_path / "hybrid.dat", "spectral:2"],
    )
    together = ccal.evidence(events, ccal.load_eos(sources)).log_evidence.values.ravel()
    apart = [
        ccal.evidence(events, ccal.load_eos(source)).log_evidence.values.ravel()
        for source in sources
    ]
    np.testing.assert_array_equal(together, np.concatenate(apart))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `tmp_path` on loopback, as the place to download the LVC set from."""
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        monkeypatch.setenv("CCAL_LVC_URL", f"http://127.0.0.1:{running.server_port}/set.dat")
        monkeypatch.setenv("CCAL_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield running
        running.shutdown()


def test_the_lvc_set_is_downloaded_once(server, tmp_path, shared):
    (tmp_path / "set.dat").symlink_to(shared / "eos" / "Parametrized-EoS_maxmass_EoS_samples.txt")
    eos = ccal.load_eos("lvc-gw170817")
    assert (eos.sizes["eos"], eos.attrs["conditioned_on"]) == (2396, ["GW170817"])
    (tmp_path / "set.dat").unlink()
    assert lvc_set.fetch().endswith("lvc-gw170817.dat")


@pytest.mark.parametrize(
    "content", [None, "<html>Sign in</html>", "0.7 0.2 0 0\n" * 2396], ids=range(3)
)
def test_a_failed_download_says_how_to_use_a_local_copy(server, tmp_path, content):
    if content:
        (tmp_path / "set.dat").write_text(content)
    with pytest.raises(ccal.CcalError, match="give that file's path"):
        ccal.load_eos("lvc-gw170817")
    assert not list((tmp_path / "cache").iterdir())


def test_a_posterior_by_url(server, tmp_path):
    np.savez(tmp_path / "remote.npz", **sample(count=50))
    events = ccal.ingest(f"http://127.0.0.1:{server.server_port}/remote.npz?token=secret", **PRIORS)
    assert (events.event.item(), events.source.item()) == ("remote", "remote.npz")


def test_a_table_that_stops_before_its_maximum_is_pointed_out(tmp_path):
    sly = ccal.load_eos("SLy").isel(eos=0).dropna("mass", subset=["radius"])
    rows = np.transpose([sly.mass, sly.radius, sly.tidal_deformability])
    for name, top in {"whole": 3, "short": 1.7}.items():
        np.savetxt(tmp_path / f"{name}.dat", rows[rows[:, 0] <= top], header="M R[km] Lambda")
    (note,) = ccal.load_eos(tmp_path).attrs["notes"]
    assert note.startswith("short (1.70 Msun): the mass is still rising")


def test_matter_from_a_spreadsheet(tmp_path, caplog):
    pressure = np.geomspace(1e-3, 1500, 120)
    rows = np.transpose([160 * (pressure / 3) ** 0.38 + pressure / 1.6, pressure])
    typo = rows * np.where(np.arange(120)[:, None] == 35, [1, 10], 1)
    tables = {
        "clean": (rows, "energy_density[MeV/fm3];pressure[MeV/fm3]"),
        "greek": (rows, "ε [MeV/fm³];P [MeV/fm³]"),
        "zero": (np.vstack([[0, 0], rows]), "energy density;pressure"),
        "typo": (typo, "energy density;pressure"),
    }
    for name, (table, header) in tables.items():
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=";", header=header, encoding="utf-8")
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("xl/workbook.xml", "<workbook/>")
    eos = ccal.load_eos(tmp_path)
    assert eos.eos.values.tolist() == ["clean", "greek", "zero"]
    np.testing.assert_allclose(eos.maximum_mass, eos.maximum_mass[0].item(), 1e-6)
    assert "save it as CSV" in caplog.text
    assert "typo.csv: its pressure jumps up and back" in caplog.text
