"""A Dask cluster that the Dask operator runs on Kubernetes, for the length of one command."""

from typing import Any
from uuid import uuid4

import dask

from ccal.errors import CcalError

SECRET = "ccal-storage"  # its keys become each pod's environment
WORKER_RESOURCES = {"requests": {"cpu": "1", "memory": "2Gi"}, "limits": {"memory": "4Gi"}}


def kube_cluster(image: str | None, workers: int) -> Any:
    if not image:
        raise CcalError("--cluster kubernetes needs --image, built from ccal's Dockerfile")
    try:
        from dask_kubernetes.operator import KubeCluster, make_cluster_spec
    except ImportError:
        raise CcalError(
            "--cluster kubernetes needs ccal's extra `kubernetes`; install it"
        ) from None
    manifest = make_cluster_spec(
        name=f"ccal-{uuid4().hex[:8]}",
        image=image,
        n_workers=workers,
        resources=dask.config.get("kubernetes.resources", None) or WORKER_RESOURCES,
        scheduler_service_type=dask.config.get("kubernetes.scheduler-service-type", "ClusterIP"),
    )
    # The library's own commands, dask-scheduler and dask-worker, no longer exist.
    commands = {
        "scheduler": ["dask", "scheduler"],
        "worker": ["dask", "worker", "--name", "$(DASK_WORKER_NAME)", "--nthreads", "1"],
    }
    for role, command in commands.items():
        container = manifest["spec"][role]["spec"]["containers"][0]
        container |= {
            "args": command,
            "envFrom": [{"secretRef": {"name": SECRET, "optional": True}}],
        }
    try:
        return KubeCluster(custom_cluster_spec=manifest, quiet=True)
    except Exception as error:  # kr8s, httpx and the operator's client each raise their own
        raise CcalError(
            f"the cluster did not start ({error}); check your kubeconfig, and that the Dask "
            "operator is installed"
        ) from None
