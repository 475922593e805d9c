"""A local cluster's dashboard. It loads Bokeh at the first visit, since that slows every start."""

from typing import Any

from distributed import Client, LocalCluster, Nanny, Worker
from distributed.utils import format_dashboard_link
from tornado.web import Application

from ccal.cli.config import LOOPBACK


class _OnFirstVisit(Application):
    """Stands first among the scheduler's applications, and adds Dask's own behind itself."""

    def __init__(self, scheduler: Any) -> None:
        super().__init__()
        self._scheduler = scheduler

    def find_handler(self, request: Any, **options: Any) -> Any:
        if (scheduler := self._scheduler) is not None:
            from distributed.dashboard.scheduler import connect

            self._scheduler = None
            connect(scheduler.http_application, scheduler.http_server, scheduler)
        return super().find_handler(request, **options)


def cluster_with_dashboard(**options: Any) -> LocalCluster:
    # Given an address for its own small server, each worker would put a dashboard there too.
    class PlainWorker(Nanny if options.get("processes", True) else Worker):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **own: Any) -> None:
            super().__init__(*arguments, **own | {"dashboard": False})

    cluster = LocalCluster(
        worker_class=PlainWorker, scheduler_kwargs={"dashboard": False}, **options
    )
    scheduler: Any = cluster.scheduler
    scheduler.http_application.add_application(_OnFirstVisit(scheduler))
    return cluster


def dashboard_link(client: Client) -> str:
    """Dask's own link to a cluster of threads names the machine, where nothing listens."""
    if isinstance(client.cluster, LocalCluster) and client.cluster.scheduler:
        server = client.cluster.scheduler.http_server
        if server.address == LOOPBACK:
            return str(format_dashboard_link(LOOPBACK, server.port))
    return str(client.dashboard_link)
