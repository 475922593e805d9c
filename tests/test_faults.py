"""Kills, full disks, lost workers and schedulers end in the right result or a clear error."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from uuid import uuid4

import dask
import psutil
import pytest
import xarray as xr
from distributed import Client
from fsspec.implementations.memory import MemoryFileSystem

import ccal
from ccal import CcalError
from ccal.cli import preflight
from ccal.datasets.variables import DECLARED
from ccal.files.places import place
from ccal.graph.joint import laid_out
from ccal.models.packing import unpack
from ccal.stores import locks, saving
from tests.conftest import FIXTURES, PRIORS, command, sample

RUN = ("run", "events", "--eos", "eos", "--to", "results")
LOOPBACK = ("--host=127.0.0.1", "--dashboard-address=127.0.0.1:0")


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, eos):
    folder, table = tmp_path_factory.mktemp("inputs"), sample(count=6000)
    tables = {
        f"e{i}": {key: values[i * 100 : i * 100 + 900] for key, values in table.items()}
        for i in range(48)
    }
    events = ccal.ingest(tables, to=folder / "events", **PRIORS)
    (folder / "dask_config.yaml").write_text("ccal: {events-per-wave: 8, dashboard-address: '0'}")
    return folder, ccal.run(events, ccal.save(eos, folder / "eos")).compute()


@pytest.fixture
def project(inputs, tmp_path):
    shutil.copytree(inputs[0], tmp_path, dirs_exist_ok=True)
    return tmp_path


def assert_whole(path, expected):
    xr.testing.assert_equal(ccal.open_store(path).compute(), expected)


@contextmanager
def midway(project, *options, **environment):
    """A run that has finished a wave. At the end, none of its processes may be left."""
    arguments = [sys.executable, "-m", "ccal", *RUN, *map(str, options)]
    process = psutil.Popen(
        arguments,
        cwd=project,
        env=os.environ | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    while not (project / ".results.partial" / "progress.json").exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    family = process.children(recursive=True)
    try:
        yield process
    finally:
        process.kill() if process.poll() is None else None
    end = time.monotonic() + 15
    while alive := [one for one in family if one.is_running() and one.status() != "zombie"]:
        assert time.monotonic() < end, alive
        time.sleep(0.1)


def ended(process, status):
    errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (status, False), errors
    return errors


@pytest.mark.parametrize(
    ("kill", "status"), [(os.kill, -9), (os.killpg, 130)], ids=["kill-9", "ctrl-c"]
)
def test_a_stopped_run_resumes(project, inputs, kill, status):
    with midway(project, "--workers", 1) as process:
        kill(process.pid, signal.SIGKILL if status < 0 else signal.SIGINT)
        process.wait() if status < 0 else ended(process, status)
    with pytest.raises(FileNotFoundError):
        xr.open_zarr(project / "results")
    done = json.loads((project / ".results.partial" / "progress.json").read_text())["done"]
    assert f"48 events ({48 - done} new)" in command(*RUN, cwd=project).stderr
    assert_whole(project / "results", inputs[1])
    assert not (project / ".results.partial").exists()


def test_a_killed_worker_and_a_second_writer_change_nothing(project, inputs):
    with midway(project, "--workers", 1) as process:
        with pytest.raises(CcalError, match="another ccal is writing"):
            ccal.save(inputs[1], project / "results")
        max(process.children(), key=lambda child: child.memory_info().rss).kill()
        ended(process, 0)
    assert_whole(project / "results", inputs[1])


@contextmanager
def deployment(folder, *options, worker_environment=None):
    """A scheduler and a worker, started as an administrator would."""
    file, dask_command = folder / "scheduler.json", [sys.executable, "-m", "dask"]
    common = [*LOOPBACK, f"--scheduler-file={file}", *options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    scheduler = psutil.Popen([*dask_command, "scheduler", "--port=0", *common], **quiet)
    environment = os.environ | (worker_environment or {})
    worker = psutil.Popen(
        [*dask_command, "worker", "--no-nanny", "--nthreads=1", *common], env=environment, **quiet
    )
    try:
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        yield scheduler, json.loads(file.read_text())["address"]
    finally:
        for process in (worker, scheduler):
            process.kill() if process.poll() is None else None
            process.wait()


def test_a_lost_scheduler_is_a_clear_error_over_tls(project):
    certificate = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run(["openssl", *certificate.split()], cwd=project, check=True, capture_output=True)
    tls = {"ca-file": "cert.pem", "client": {"cert": "cert.pem", "key": "key.pem"}}
    config = {
        "ccal": {"events-per-wave": 8},
        "distributed": {"comm": {"tls": tls, "timeouts": {"connect": "3s"}}},
    }
    (project / "dask_config.yaml").write_text(json.dumps(config))
    options = (
        "--protocol=tls",
        "--tls-ca-file=cert.pem",
        "--tls-cert=cert.pem",
        "--tls-key=key.pem",
    )
    with (
        deployment(project, *options) as (scheduler, address),
        midway(project, DASK_SCHEDULER_ADDRESS=address) as process,
    ):
        assert address.startswith("tls://")
        scheduler.kill()
        assert "the scheduler was lost" in ended(process, 1)
    assert (project / ".results.partial" / "progress.json").exists()


def test_workers_are_checked_before_any_work(project, monkeypatch):
    with deployment(project) as (_, address), Client(address, set_as_default=False) as client:
        preflight.check_cluster(client, [str(project / "events")], str(project / "results"))
        MemoryFileSystem().pipe_file("/only-here/zarr.json", b"{}")
        with pytest.raises(CcalError, match="cannot see memory://only-here"):
            preflight.check_cluster(client, ["memory://only-here"], None)
        client.run(lambda: setattr(__import__("ccal"), "__version__", "9.9"))
        with pytest.raises(CcalError, match=r"the worker \S+ has ccal 9\.9"):
            preflight.check_cluster(client, [], None)
    assert not list(project.glob(".ccal-*"))


def test_a_full_disk_is_a_clear_error_and_loses_nothing(project, inputs):
    old = ccal.save(inputs[1].isel(event=[3]), project / "results").compute()
    done = subprocess.run(
        [sys.executable, "-m", "ccal", *RUN, "--overwrite"],
        cwd=project,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert done.returncode == 1
    assert "error: results: could not be written" in done.stderr
    assert "Traceback" not in done.stderr
    assert_whole(project / "results", old)


def test_added_events_are_the_only_ones_computed(project, inputs, monkeypatch):
    events, eos = (ccal.open_store(project / name) for name in ("events", "eos"))
    ccal.run(events.isel(event=slice(5)), eos, to=project / "results")
    assert "48 events (43 new)" in command(*RUN, cwd=project).stderr
    assert_whole(project / "results", inputs[1])
    assert ccal.open_store(project / "results").attrs == inputs[1].attrs
    for chosen, options in ((slice(1, None), {}), (slice(None), {"method": "paper"})):
        with pytest.raises(CcalError, match="--overwrite"):
            ccal.run(events.isel(event=chosen), eos, to=project / "results", **options)


class Killed(BaseException):
    """Like kill -9, once `frozen` stops any tidying up."""


@contextmanager
def killed_at(step, monkeypatch):
    """Die before the given one of the steps that change which files are in place."""
    steps = count()

    def guarded(function):
        def wrapper(*arguments, **options):
            if next(steps) >= step:
                raise Killed
            return function(*arguments, **options)

        return wrapper

    with monkeypatch.context() as patch, dask.config.set({"ccal.events-per-wave": 2}):
        for name in ("write_whole", "remove", "_extend"):
            patch.setattr(saving, name, guarded(getattr(saving, name)))
        patch.setattr(Path, "rename", guarded(Path.rename))
        patch.setattr(MemoryFileSystem, "copy", guarded(MemoryFileSystem.copy))
        yield


@pytest.mark.parametrize(
    ("job", "at_url"),
    [("ingest", False), ("add-to-run", False), ("replace", False), ("replace", True)],
)
def test_a_kill_at_any_step_shows_the_old_or_the_new(
    job, at_url, events, eos, tmp_path, monkeypatch
):
    few, tables = (
        eos.isel(eos=slice(30)),
        {name: sample(count=200, seed=i) for i, name in enumerate("ab")},
    )
    first, second = {
        "ingest": [
            lambda to, names=names: ccal.ingest({n: tables[n] for n in names}, to=to, **PRIORS)
            for names in ("a", "ab")
        ],
        "add-to-run": [
            lambda to, n=n: ccal.run(events.isel(event=slice(n)), few, to=to) for n in (1, 4)
        ],
        "replace": [
            lambda to, n=n: ccal.save(few.isel(eos=slice(n)), to, overwrite=True) for n in (3, 9)
        ],
    }[job]
    old = first(tmp_path / "old").compute()
    first(tmp_path / "new")
    new = second(tmp_path / "new").compute()
    for step in count():
        path = f"memory://{uuid4().hex}/store" if at_url else tmp_path / str(step)
        first(path) if at_url else shutil.copytree(tmp_path / "old", path)
        try:
            with killed_at(step, monkeypatch):
                second(path)
            break
        except Killed:
            pass
        if (place(path) / "zarr.json").exists():
            seen = xr.open_zarr(str(path)).compute()
            assert seen.equals(old) or seen.equals(new), step
        else:  # in the moment of replacing, the new store is whole beside the path
            assert job == "replace"
        xr.testing.assert_equal(second(path).compute(), new)
    assert step > 3


def test_a_dead_writers_lease_expires(eos, monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.05)
    monkeypatch.setattr(locks, "EXPIRY_SECONDS", 0.3)
    MemoryFileSystem().pipe_file("/lease/.eos.lock", b"somebody")
    assert ccal.save(eos, "memory://lease/eos").sizes["eos"] == 600
    with (
        pytest.raises(CcalError, match="took it over"),
        saving.writing("memory://lease/eos") as scratch,
    ):
        monkeypatch.setattr(locks, "_read", lambda lease: b"another")
        saving.create(eos.isel(eos=[0]), "memory://lease/eos", scratch)
    assert ccal.open_store("memory://lease/eos").sizes["eos"] == 600


def test_credentials_in_a_stores_url_are_refused_unseen(eos):
    with pytest.raises(CcalError, match=r"^memory://host/eos: .*credentials") as raised:
        ccal.save(eos, "memory://me:hunter2@host/eos")
    assert "hunter2" not in str(raised.value)


def test_a_pattern_in_a_stores_url_cannot_reach_other_stores(eos):
    ccal.save(eos, "memory://patterns/set1")
    with pytest.raises(CcalError, match="rename it"):
        ccal.save(eos.isel(eos=[0]), "memory://patterns/set[1]")
    assert ccal.open_store("memory://patterns/set1").sizes["eos"] == 600


def test_verify_names_every_bad_chunk(project):
    assert "is whole" in command("verify", "eos", cwd=project).stdout
    (project / "events/weight/c/0").unlink()
    chunk = project / "events/redshift/c/0"
    chunk.write_bytes(chunk.read_bytes()[:-1])
    with pytest.raises(CcalError, match=r"events: 2 bad chunks") as raised:
        ccal.verify(project / "events")
    assert "weight/c/0 is missing" in str(raised.value)
    assert "redshift/c/0 is damaged" in str(raised.value)


@pytest.mark.parametrize("kind", DECLARED)
def test_stores_of_format_1_open_whole(kind, tmp_path):
    zipfile.ZipFile(FIXTURES / "stores-format-1.zip").extractall(tmp_path)
    assert ccal.verify(tmp_path / kind) > 5
    table = (
        ccal.summary(ccal.open_store(tmp_path / kind, kind)).reset_index().select_dtypes("number")
    )
    recorded = json.loads((tmp_path / f"{kind}.json").read_text())
    for name, values in recorded.items():
        assert table[name].tolist() == pytest.approx(values, nan_ok=True)
    if kind == "results":  # its packed models must still mean what they meant
        results = ccal.open_store(tmp_path / kind)
        again = unpack(results.event_model.values[0, 0]).evidence(laid_out(results))[0]
        assert again == pytest.approx(results.log_evidence.values[0, 0], abs=0.05)


def test_a_killed_simulation_keeps_its_finished_events(tmp_path):
    simulate = ("simulate", "--network", "ECC", "--eos", "SLy", "--events", "3", "--to", "events")
    options = ("--posteriors", "kept")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        [sys.executable, "-m", "ccal", *simulate, *options], cwd=tmp_path, **quiet
    )
    while not (finished := list(tmp_path.glob("kept/*.npz"))):
        assert process.poll() is None
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert not (tmp_path / "events").exists()
    written = finished[0].stat().st_mtime_ns
    command(*simulate, *options, cwd=tmp_path)
    assert finished[0].stat().st_mtime_ns == written
    whole = ccal.simulate("ECC", "SLy", events=3)
    xr.testing.assert_allclose(ccal.open_store(tmp_path / "events").compute(), whole)


def test_a_study_can_live_at_a_url(tmp_path, sampled):
    text = "{name: far, eos: 'spectral:30', simulate: {networks: ECC, eos: SLy, events: 1}}"
    MemoryFileSystem().pipe_file("/far/study.yaml", text.encode())
    for computed in (1, 0):
        assert ccal.study("memory://far/study.yaml", "memory://far/out").computed == computed
    assert len(sampled) == 1
    assert b"Figure 5" in MemoryFileSystem().cat("/far/out/report.html")
