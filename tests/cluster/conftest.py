"""A real Kubernetes API server, the real Dask operator and a real S3 server, all on loopback."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
from importlib.resources import files

import fsspec
import pytest

from tests.cluster.kubelet import Kubelet, kubectl

LOOPBACK = "127.0.0.1"


def free_ports(count):
    sockets = [socket.create_server((LOOPBACK, 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


def wait_for(condition, what, seconds=120):
    end, last = time.monotonic() + seconds, None
    while time.monotonic() < end:
        try:
            if found := condition():
                return found
        except (OSError, subprocess.CalledProcessError) as error:
            last = error
        time.sleep(0.3)
    pytest.fail(f"waited {seconds} s for {what} ({last})")


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """Starts a server, with its log in the temporary folder, and stops it at the end."""
    folder, started = tmp_path_factory.mktemp("servers"), []

    def run(name, *command):
        with (folder / f"{name}.log").open("w") as log:
            started.append(
                subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
            )

    run.folder = folder
    with pytest.MonkeyPatch.context() as patch:
        run.environment = patch
        for name in list(os.environ):  # nothing of this machine's own accounts or proxies
            if name.upper().startswith(("AWS_", "KUBE")) or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        yield run
    for process in reversed(started):
        process.kill()
        process.wait()


@pytest.fixture(scope="session")
def storage(start):
    """The environment that reaches the bucket `ccal`."""
    ports, key, secret = free_ports(8), secrets.token_hex(8), secrets.token_hex(16)
    credentials = [{"accessKey": key, "secretKey": secret}]
    identity = {
        "name": "test",
        "credentials": credentials,
        "actions": ["Admin", "Read", "Write", "List"],
    }
    (start.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = [
        f"{part}.port{kind}"
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    ]
    options = [f"-{name}={port}" for name, port in zip(names, ports, strict=True)]
    options += [
        f"-ip={LOOPBACK}",
        f"-ip.bind={LOOPBACK}",
        "-master.telemetry=false",
        "-s3.port.iceberg=0",
    ]
    options += ["-master.volumeSizeLimitMB=64", "-volume.max=40", "-s3.config=s3.json"]
    start("s3", "weed", "server", "-s3", f"-dir={start.folder}", *options)
    environment = {
        "AWS_ENDPOINT_URL": f"http://{LOOPBACK}:{ports[6]}",
        "AWS_ACCESS_KEY_ID": key,
        "AWS_SECRET_ACCESS_KEY": secret,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in environment.items():
        start.environment.setenv(name, value)
    wait_for(lambda: socket.create_connection((LOOPBACK, ports[6])).close() is None, "S3")
    system = fsspec.filesystem("s3")
    wait_for(lambda: system.exists("ccal") or system.mkdir("ccal"), "the bucket")
    wait_for(lambda: system.pipe_file("ccal/first", b"1") or True, "a volume")
    return environment


@pytest.fixture(scope="session")
def kubernetes(start, storage):
    folder, token, (client, peer, api) = start.folder, secrets.token_hex(16), free_ports(3)
    urls = {"client": f"http://{LOOPBACK}:{client}", "peer": f"http://{LOOPBACK}:{peer}"}
    start(
        "etcd",
        *("etcd", "--data-dir=etcd", f"--listen-client-urls={urls['client']}"),
        *(f"--advertise-client-urls={urls['client']}", f"--listen-peer-urls={urls['peer']}"),
        *(
            f"--initial-advertise-peer-urls={urls['peer']}",
            f"--initial-cluster=default={urls['peer']}",
        ),
    )
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=test"
    )
    subprocess.run(
        ["openssl", *certificate.split(), "-addext", f"subjectAltName=IP:{LOOPBACK}"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    (folder / "tokens.csv").write_text(f"{token},test,test,system:masters")
    start(
        "apiserver",
        *("kube-apiserver", f"--etcd-servers={urls['client']}", f"--secure-port={api}"),
        *(f"--bind-address={LOOPBACK}", f"--advertise-address={LOOPBACK}"),
        *("--tls-cert-file=certificate.pem", "--tls-private-key-file=key.pem"),
        *("--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"),
        *("--service-account-issuer=test", "--token-auth-file=tokens.csv"),
        *("--endpoint-reconciler-type=none", "--disable-admission-plugins=ServiceAccount"),
        "--service-cluster-ip-range=10.0.0.0/24",
    )
    server = {
        "server": f"https://{LOOPBACK}:{api}",
        "certificate-authority": str(folder / "certificate.pem"),
    }
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [
            {"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "default"}}
        ],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    start.environment.setenv("KUBECONFIG", str(folder / "kubeconfig"))
    start.environment.setenv("KUBECACHEDIR", str(folder / "cache"))
    wait_for(lambda: kubectl("get", "namespace", "default"), "the API server")
    definitions = (
        files("dask_kubernetes") / "operator/deployment/helm/dask-kubernetes-operator/crds"
    )
    kubectl("create", "--filename", definitions)
    kubectl("wait", "--for=condition=Established", "crd", "--all")
    controllers = "--controllers=deployment,replicaset,garbagecollector"
    start(
        "controllers",
        "kube-controller-manager",
        controllers,
        "--secure-port=0",
        "--leader-elect=false",
        "--kubeconfig=kubeconfig",
    )
    operator = (
        "-m",
        "dask_kubernetes.operator.controller",
        "-m",
        "tests.cluster.login",
        "--standalone",
    )
    start.environment.setenv("PYTHONPATH", os.getcwd())
    start("operator", sys.executable, "-m", "kopf", "run", *operator, "--namespace=default")
    kubectl(
        "create",
        "secret",
        "generic",
        "ccal-storage",
        *(f"--from-literal={k}={v}" for k, v in storage.items()),
    )
    with Kubelet(folder) as kubelet:
        yield kubelet
