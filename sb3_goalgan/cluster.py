"""Connect to a Ray cluster."""

import os
from importlib import import_module
from typing import Any


def connect(address: str) -> Any:
    """Join the running cluster at ``HOST:PORT``, and return the ``ray`` module. It never starts a cluster."""
    host, _, port = address.rpartition(":")
    if not (host and port.isdigit()):
        raise ValueError(f"The Ray address is {address!r}. Give the head node as HOST:PORT, such as 127.0.0.1:6379.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    if host in ("localhost", "127.0.0.1"):
        # Otherwise Ray swaps loopback for the address that it finds by routing towards a public server.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        ray = import_module("ray")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("This needs Ray. Install the `ray` extra: pip install '.[ray]'") from error
    if not ray.is_initialized():
        ray.init(address=address, log_to_driver=False)
    return ray
