"""AWS clients, made on first use and kept for the life of the process."""

from functools import cache
from threading import Lock
from typing import Any

import boto3
from botocore.config import Config

THREADS = 16

_CONFIG = Config(
    connect_timeout=3,
    read_timeout=15,
    max_pool_connections=THREADS,
    parameter_validation=False,
    retries={"mode": "standard", "max_attempts": 6},
)
_making = Lock()  # clients are thread-safe, but making one is not


@cache
def client(service: str) -> Any:
    with _making:
        return boto3.client(service, config=_CONFIG)  # type: ignore[call-overload]
