"""Starts an agent's automatic runs when its timer goes off."""

from typing import Any

from aws_lambda_powertools.utilities.data_classes import SQSEvent

from readthrough.runs.automatic import Timer, on_timer


def handler(event: dict[str, Any], _: object) -> None:
    for record in SQSEvent(event).records:
        on_timer(Timer.model_validate_json(record.body))
