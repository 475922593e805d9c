"""Reports, opened in a real browser, and the plots that they are made of."""

import inspect
import shutil
from urllib.parse import urlsplit

import numpy as np
import pytest
from matplotlib.figure import Figure
from playwright.sync_api import sync_playwright
from scipy import stats

import ccal
from ccal import CcalError, plots
from ccal.cli.cluster import connect
from ccal.cli.dashboard import dashboard_link
from ccal.cli.where import Where
from ccal.plots.stars import density
from tests.closed_form import ClosedFormEvent
from tests.conftest import PRIORS, command, sample

HOSTILE = [
    '<script>document.title="x"</script>',
    r"$\frac{$ & _a",
    '"><img src=x onerror=alert(1)>',
    "_重力波",
]


@pytest.fixture(scope="module")
def results(eos):
    events = ccal.ingest({name: sample(seed=i) for i, name in enumerate(HOSTILE)}, **PRIORS)
    named = eos.isel(eos=slice(20)).assign_coords(eos=[f"<b>${i}" for i in range(20)])
    return ccal.run(events, named, mass_prior={"<i>$": "pe", "uniform": "uniform"})


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=path, args=[offline])


def opened(browser, path, width=1200):
    """The page, once it is known to load whole, and with nothing but itself."""
    page, events = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("request", lambda request: events.append(request.url))
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, events.append)
    page.goto(path.as_uri())
    assert events == [path.as_uri()]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    return page


def test_a_results_page_keeps_names_as_text(browser, results, tmp_path):
    page = opened(browser, ccal.report(results, tmp_path / "page.html"))
    assert page.title() == "Radii and evidences"
    assert page.locator("h2").all_inner_texts() == [
        "Radii",
        "Evidence",
        "Mass priors",
        "Diagnostics",
        "Events",
        "Settings",
    ]
    assert (page.locator("img").count(), page.locator("script, b, i").count()) == (7, 0)
    page.get_by_role("link", name="Events").click()
    assert page.evaluate("scrollY") > 500
    rows = page.locator("#section-5 tbody tr")
    assert [rows.nth(2 * i).locator("td").first.inner_text() for i in range(4)] == HOSTILE
    assert f"{results.radius[0, 0, 0, 2].item():.2f}" in rows.first.inner_text()
    opened(browser, tmp_path / "page.html", width=380)


def test_the_command_reports_on_events_and_eos(browser, events, eos, tmp_path):
    for name, dataset in {"events": events, "eos": eos}.items():
        ccal.save(dataset, tmp_path / name)
        command("report", name, "--to", f"{name}.html", "--figures", "plots", cwd=tmp_path)
        page = opened(browser, tmp_path / f"{name}.html")
        rows = page.locator("#section-2 tbody tr").count()
        assert rows == dataset.sizes["eos" if name == "eos" else "event"]
    assert {"eos-radii.pdf", "event-tides.png"} <= {
        path.name for path in (tmp_path / "plots").iterdir()
    }


def test_awkward_results_still_get_a_page(eos, tmp_path):
    beyond = sample(ClosedFormEvent(3.2, 0.9, 0.03, 20, 10, 0.1, 10))
    tables = {"GW170817_a": sample(), "GW170817_b": sample(seed=1), "heavy": beyond}
    results = ccal.run(ccal.ingest(tables, **PRIORS), eos)
    text = ccal.report(results, tmp_path / "all.html").read_text()
    assert "are one event" in text
    assert "no_eos_supports (1)" in text
    assert (
        "no event has measured"
        in ccal.report(results.sel(event="heavy"), tmp_path / "one.html").read_text()
    )
    assert "R1 = 12." in ccal.report(results.isel(event=0), tmp_path / "one.html").read_text()


def test_only_a_report_is_replaced(results, tmp_path):
    (tmp_path / "mine.html").write_text("my work")
    with pytest.raises(CcalError, match="not a report"):
        ccal.report(results, tmp_path / "mine.html")
    assert (tmp_path / "mine.html").read_text() == "my work"


def test_plots_show_the_numbers_in_the_store(results, tmp_path):
    ax = plots.mass_radius(results, Figure().subplots(), mass_prior="uniform")
    medians = results.sel(mass_prior="uniform", quantile=0.5)
    expected = np.transpose([medians.radius.values.ravel(), medians.mass.values.ravel()])
    np.testing.assert_allclose(ax.collections[-1].get_offsets(), expected)

    ax = plots.evidence_matrix(results, Figure().subplots())
    order = np.argsort(results.eos_tidal_deformability.sel(eos_mass=1.4).values)
    logs = results.log_evidence.values[0][:, order]
    np.testing.assert_allclose(
        ax.images[0].get_array(), np.maximum(logs - logs.max(1, keepdims=True), -8)
    )
    plots.save(ax, tmp_path / "matrix.pdf")
    assert b"/FontFile2" in (tmp_path / "matrix.pdf").read_bytes()  # TrueType, as journals ask


def test_a_density_from_percentiles(results):
    normal = results.radius_percentiles[0, 0, 0].copy(data=stats.norm.ppf(np.arange(1, 100) / 100))
    values, heights = density(normal)
    assert heights == pytest.approx(stats.norm.pdf(values), abs=0.04)
    np.testing.assert_allclose(
        results.radius_percentiles.sel(percentile=16), results.radius.sel(quantile=0.16), 1e-6
    )


def test_every_plot_takes_a_dataset_and_axes():
    for name in set(plots.__all__) - {"save", "study_panels"}:
        assert list(inspect.signature(getattr(plots, name)).parameters)[1] == "ax"


def test_the_dashboard_shows_a_run_and_its_record_is_kept(browser, events, eos, tmp_path):
    with connect(Where(performance_report=tmp_path / "record.html")) as client:
        page, hosts = browser.new_page(), set()
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        page.goto(dashboard_link(client))
        page.wait_for_function("Bokeh.documents[0]?.roots().length > 3")
        kept = client.persist(ccal.run(events.chunk(), eos))
        names = "[...Bokeh.documents[0].all_models].flatMap(model => [...model.data?.name ?? []])"
        page.wait_for_function(f"{names}.includes('tabulate-likelihood')")
        assert kept.status.values.tolist() == [["ok"] * 5]
        page.close()
    page = browser.new_page()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto((tmp_path / "record.html").as_uri())
    page.get_by_text("Task Stream").wait_for()
    assert hosts <= {"127.0.0.1", None}
