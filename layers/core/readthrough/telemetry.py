"""Logs and metrics. They carry ids and counts, never a secret or a transcript."""

import traceback

from aws_lambda_powertools import Logger, single_metric
from aws_lambda_powertools.metrics import MetricUnit

logger = Logger(service="readthrough")


def count(name: str, value: float = 1) -> None:
    with single_metric(name=name, unit=MetricUnit.Count, value=value):
        pass


def log_fault(error: BaseException) -> None:
    """Without the error's message, which may quote what a user or a model wrote."""
    trace = "".join(traceback.format_tb(error.__traceback__))
    logger.error("Unexpected fault", exception_name=type(error).__name__, trace=trace)
    count("InternalFaults")
