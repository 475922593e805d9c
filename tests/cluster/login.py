"""Loaded into the operator, so that it logs in with the tests' kubeconfig and no other."""

import kopf


@kopf.on.login()
def login(**arguments):
    connection = kopf.login_with_kubeconfig(**arguments)
    assert connection.server.startswith("https://127.0.0.1:")
    return connection
