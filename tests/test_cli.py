"""The commands, run as a user runs them."""

import io
import shlex
import urllib.request

import pandas as pd
import psutil
import pytest
import xarray as xr
from distributed import LocalCluster
from typer.main import get_command
from typer.testing import CliRunner

import ccal
from ccal.cli import cluster
from ccal.cli.config import read_config
from ccal.cli.dashboard import dashboard_link
from ccal.cli.main import app
from ccal.cli.where import Where
from tests.conftest import ROOT, command, sample

RUN = ("run", "stores/events.zarr", "--eos", "stores/eos.zarr", "--draws", 1000)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A folder in which the three main commands have run."""
    folder = tmp_path_factory.mktemp("project")
    for i, name in enumerate(["first", "=1+1 [red]"]):
        pd.DataFrame(sample(seed=i)).to_csv(folder / f"{name}.csv", index=False)
    command("ingest", "first.csv", "=1+1 [red].csv", "--tidal-prior", "components", cwd=folder)
    command("eos", "spectral:300", "SLy", cwd=folder)
    return folder, command(*RUN, cwd=folder)


def test_run_shows_the_dashboard_progress_and_radii(project):
    folder, done = project
    assert "Dashboard: http://127.0.0.1:" in done.stderr
    assert "100%" in done.stderr
    radius = xr.open_zarr(folder / "stores/results.zarr").radius.values[0, 1, 0]
    assert (
        f"=1+1 [red]  pe          {radius[0]:.2f} / {radius[2]:.2f} / {radius[4]:.2f}"
        in done.stdout
    )


def test_repeating_is_a_no_op_and_changing_needs_overwrite(project):
    folder, first = project
    again = command(*RUN, cwd=folder)
    assert ("already holds" in again.stderr, again.stdout) == (True, first.stdout)
    assert "--overwrite" in command(*RUN, "--seed", 1, cwd=folder, status=1).stderr
    assert "--overwrite" in command("eos", "spectral:301", cwd=folder, status=1).stderr


def test_processes_and_a_joined_scheduler_give_the_same_bits(project):
    folder, _ = project
    command(*RUN, "--workers", 2, "--to", "processes", cwd=folder)
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=1, threads_per_worker=2, **loopback) as own:
        command(*RUN, "--scheduler", own.scheduler_address, "--to", "joined", cwd=folder)
    for name in ("processes", "joined"):
        xr.testing.assert_identical(
            ccal.open_store(folder / name), ccal.open_store(folder / "stores/results.zarr")
        )


@pytest.mark.parametrize(("kind", "rows"), [("events", 2), ("eos", 301), ("results", 2)])
def test_summary_as_csv(project, kind, rows):
    table = pd.read_csv(
        io.StringIO(command("summary", f"stores/{kind}.zarr", "--csv", cwd=project[0]).stdout)
    )
    assert len(table) == rows
    assert table.iloc[-1, 0] == ("SLy" if kind == "eos" else "'=1+1 [red]")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ingest", "first.csv", "--to", "other"), "first.csv: the PE's tidal prior is unknown"),
        (
            ("run", "stores/eos.zarr", "--eos", "stores/eos.zarr"),
            "stores/eos.zarr: expected events",
        ),
        ((*RUN, "--exclude", "second"), "no event second"),
        (("eos", "SLy", "--to", "first.csv/eos"), "first.csv"),
    ],
)
def test_errors_are_one_message(project, arguments, message):
    assert message in command(*arguments, cwd=project[0], status=1).stderr


def test_a_refusal_on_a_worker_is_one_message(project):
    folder, _ = project
    table = pd.DataFrame(sample(count=5000))
    table[table.mass_2_source > 0.9 * table.mass_1_source].to_csv(folder / "cut.csv", index=False)
    ccal.ingest(
        folder / "cut.csv", to=folder / "cut", tidal_prior="components", pe_mass_prior="components"
    )
    arguments = (
        "run",
        "cut",
        "--eos",
        "stores/eos.zarr",
        "--mass-prior",
        "uniform",
        "--to",
        "refused",
    )
    errors = command(*arguments, cwd=folder, status=1).stderr.splitlines()
    assert (len(errors), errors[-1][:40]) == (3, "error: cut: the mass prior uniform has s")
    assert not (folder / "refused").exists()


@pytest.mark.parametrize("workers", [None, 1])
def test_a_local_cluster_listens_on_loopback_only(workers):
    with cluster.connect(Where(workers, config=ROOT / "dask_config.yaml")) as client:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [s for member in family for s in member.net_connections() if s.status == "LISTEN"]
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        assert b"Dask" in opener.open(dashboard_link(client)).read()


def test_the_config_file_shapes_the_cluster_but_cannot_run_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "dask_config.yaml").write_text("ccal: {workers: 1, threads-per-worker: 3}")
    with cluster.connect(Where()) as client:
        assert list(client.nthreads().values()) == [3]
    (tmp_path / "dask_config.yaml").write_text("distributed: {worker: {preload: [evil.py]}}")
    with pytest.raises(ccal.CcalError, match=r"distributed\.worker\.preload"):
        read_config(None)


@pytest.mark.parametrize("name", [one.callback.__name__ for one in app.registered_commands])
def test_each_command_has_an_example_that_parses_and_a_function(name):
    example = CliRunner().invoke(app, [name, "--help"]).output.partition("Example: ")[2]
    program, own, *arguments = shlex.split(example.partition(">")[0])
    assert (program, own) == ("ccal", name)
    get_command(app).commands[name].make_context(name, arguments)
    assert callable(getattr(ccal, "load_eos" if name == "eos" else name))


def test_help_imports_no_heavy_library(tmp_path):
    imports = command("--help", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "dask", "xarray", "pandas", "scipy", "astropy", "zarr"}


def test_light_commands_leave_heavy_libraries_alone(project):
    def imported(*arguments):
        lines = command(*arguments, cwd=project[0], PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    heavy = {"astropy", "bokeh.server", "scipy.stats"}
    assert not imported(*RUN, "--to", "again") & heavy
    assert not imported("summary", "stores/results.zarr") & {*heavy, "numba", "distributed"}


def test_the_demo_recovers_its_radii(tmp_path):
    assert "true R1" in command("demo", "--to", "out", cwd=tmp_path).stdout
    results = xr.open_zarr(tmp_path / "out" / "results.zarr")
    low, high = (results.radius.sel(quantile=level, drop=True) for level in (0.05, 0.95))
    assert ((low < results.injected_radius) & (results.injected_radius < high)).mean() > 0.85
    assert "Against the injections" in (tmp_path / "out" / "report.html").read_text()
