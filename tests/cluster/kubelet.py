"""Stands in for a node: runs each pod's command as a process that listens only on loopback."""

import base64
import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path


def kubectl(*arguments, manifest=None):
    text = manifest and json.dumps(manifest)
    command = ["kubectl", *map(str, arguments)]
    return subprocess.run(command, input=text, check=True, capture_output=True, text=True).stdout


def listed(kinds):
    return json.loads(kubectl("get", kinds, "--output=json"))["items"]


def _set_status(kind, name, status):
    kubectl(
        "patch",
        kind,
        name,
        "--subresource=status",
        "--type=merge",
        "--patch",
        json.dumps({"status": status}),
    )


class Kubelet(threading.Thread):
    def __init__(self, folder):
        super().__init__(daemon=True)
        self.folder, self.processes, self._ended, self._ports = folder, {}, set(), {}
        self._over = threading.Event()

    def __enter__(self):
        node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "loopback"}}
        kubectl("create", "--filename=-", manifest=node)
        _set_status(
            "node", "loopback", {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}
        )
        self.start()
        return self

    def __exit__(self, *_):
        self._over.set()
        self.join()
        for name in list(self.processes):
            self._kill(name)

    def _kill(self, name):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, signal.SIGKILL)
        self.processes.pop(name).wait()

    def _port(self, service):
        """A service's node port, or else any free one, stands in for its address."""
        if (name := service["metadata"]["name"]) not in self._ports:
            with socket.create_server(("127.0.0.1", 0)) as free:
                self._ports[name] = (
                    service["spec"]["ports"][0].get("nodePort") or free.getsockname()[1]
                )
        return self._ports[name]

    def _launch(self, pod, port, secrets):
        name, (container,) = pod["metadata"]["name"], pod["spec"]["containers"]
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}",
            "HOME": str(self.folder),
        }
        for source in container.get("envFrom", ()):
            data = secrets[source["secretRef"]["name"]]["data"]
            environment |= {key: base64.b64decode(value).decode() for key, value in data.items()}
        environment |= {one["name"]: one["value"] for one in container.get("env", ())}
        if "DASK_SCHEDULER_ADDRESS" in environment:
            environment["DASK_SCHEDULER_ADDRESS"] = f"tcp://127.0.0.1:{port}"
        command = [
            re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], word)
            for word in container["args"]
        ]
        if command[0] == "dask":
            command += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
            command += [f"--port={port}"] if command[1] == "scheduler" else []
        with (self.folder / f"pod-{name}.log").open("w") as log:
            options = {"stdout": log, "stderr": log, "start_new_session": True}
            self.processes[name] = subprocess.Popen(
                command, cwd=self.folder, env=environment, **options
            )
        ready = [{"type": kind, "status": "True"} for kind in ("Ready", "ContainersReady")]
        _set_status("pod", name, {"phase": "Running", "conditions": ready})

    def _step(self):
        found = {"Pod": {}, "Service": {}, "Secret": {}}
        for item in listed("pods,services,secrets"):
            found[item["kind"]][item["metadata"]["name"]] = item
        for name in self.processes.keys() - found["Pod"].keys():
            self._kill(name)
        for name, pod in found["Pod"].items():
            service = found["Service"].get(
                pod["metadata"]["labels"]["dask.org/cluster-name"] + "-scheduler"
            )
            if name not in self.processes and service:
                self._launch(pod, self._port(service), found["Secret"])
            elif (
                name in self.processes.keys() - self._ended
                and (code := self.processes[name].poll()) is not None
            ):
                _set_status("pod", name, {"phase": "Failed" if code else "Succeeded"})
                self._ended.add(name)

    def run(self):
        while not self._over.wait(0.5):
            with suppress(subprocess.CalledProcessError):  # a pod went while it was looked at
                self._step()
