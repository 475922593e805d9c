"""ccal on Kubernetes and on S3. `make test-cluster` fetches the servers and runs these."""

import os

import fsspec
import pandas as pd
import psutil
import pytest
import xarray as xr

import ccal
from ccal import CcalError, stores
from ccal.files.places import is_vacant, place
from ccal.stores import locks
from tests.cluster.conftest import wait_for
from tests.cluster.kubelet import kubectl, listed
from tests.conftest import PRIORS, ROOT, command, sample

MANIFESTS = ROOT / "pipelines" / "kubernetes"


@pytest.fixture(scope="module")
def expected(storage, eos, tmp_path_factory):
    """Puts inputs in the bucket, by way of posterior files there, and returns their results."""
    for i in range(6):
        pd.DataFrame(sample(seed=i)).to_csv(f"s3://ccal/posteriors/e{i}.csv")
    events = ccal.ingest("s3://ccal/posteriors/e[0-2].csv", to="s3://ccal/events.zarr", **PRIORS)
    events = ccal.ingest("s3://ccal/posteriors", to="s3://ccal/events.zarr", **PRIORS)
    assert events.attrs["added"] == 3
    return ccal.run(events, ccal.save(eos, "s3://ccal/eos.zarr")).compute()


def test_the_shipped_job_runs_to_completion(kubernetes, expected, storage):
    kubectl("apply", "--dry-run=server", "--validate=strict", "--filename", MANIFESTS)
    kubectl("apply", "--filename", MANIFESTS / "job.yaml")

    def ended():
        status = listed("daskjobs")[0].get("status", {}).get("jobStatus")
        return status if status in ("Successful", "Failed") else None

    status = wait_for(ended, "the job", 240)
    log = (kubernetes.folder / "pod-ccal-runner.log").read_text()
    assert status == "Successful", log
    assert "6 events (6 new)" in log
    xr.testing.assert_identical(ccal.open_store("s3://ccal/results.zarr").compute(), expected)
    xr.testing.assert_equal(xr.open_zarr("s3://ccal/results.zarr").compute(), expected)
    wait_for(lambda: not listed("deployments"), "the job's cluster to go")

    page = ccal.report(ccal.open_store("s3://ccal/results.zarr"), "s3://ccal/report.html")
    written = [
        *fsspec.filesystem("s3").cat("ccal/results.zarr", recursive=True).values(),
        page.read_bytes(),
    ]
    written += [path.read_bytes() for path in kubernetes.folder.glob("pod-*.log")]
    secret = storage["AWS_SECRET_ACCESS_KEY"].encode()
    assert not any(secret in content for content in written if isinstance(content, bytes))


def test_the_command_starts_and_removes_its_own_cluster(kubernetes, expected, tmp_path):
    stores_ = ("s3://ccal/events.zarr", "--eos", "s3://ccal/eos.zarr", "--to", "s3://ccal/own.zarr")
    where = ("--cluster", "kubernetes", "--image", "cosmic-calipers", "--workers", 1)
    # The default, port forwarding, needs a real kubelet.
    command(
        "run", *stores_, *where, cwd=tmp_path, DASK_KUBERNETES__SCHEDULER_SERVICE_TYPE="NodePort"
    )
    xr.testing.assert_identical(ccal.open_store("s3://ccal/own.zarr").compute(), expected)
    assert not listed("daskclusters")
    family = psutil.Process().children(recursive=True)
    listening = {
        s.laddr.ip
        for p in family
        if p.is_running()
        for s in p.net_connections()
        if s.status == "LISTEN"
    }
    assert listening == {"127.0.0.1"}


def test_a_store_on_s3_is_replaced_checked_and_locked(expected, eos, monkeypatch):
    path = "s3://ccal/set.zarr"
    ccal.save(eos, path)
    assert ccal.save(eos.isel(eos=slice(5)), path, overwrite=True).sizes["eos"] == 5
    assert is_vacant(place("s3://ccal/.set.zarr.partial"))
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.2)
    with stores.writing(path), pytest.raises(CcalError, match="another ccal"):
        ccal.save(eos, path, overwrite=True)
    assert ccal.verify(path) > 5
    fsspec.filesystem("s3").rm("ccal/set.zarr/radius/c/0/0")
    with pytest.raises(CcalError, match=r"s3://ccal/set\.zarr: .*radius/c/0/0 is missing"):
        ccal.verify(path)


def test_wrong_credentials_are_one_message_without_them(expected, tmp_path):
    secret = os.urandom(8).hex()
    for arguments in (
        ("summary", "s3://ccal/eos.zarr"),
        ("eos", "SLy", "--to", "s3://ccal/x.zarr"),
    ):
        errors = command(*arguments, cwd=tmp_path, status=1, AWS_SECRET_ACCESS_KEY=secret).stderr
        assert ("your access" in errors, secret in errors) == (True, False)
