"""What the state machine's functions share."""

from collections.abc import Callable
from typing import Any, TypeVar

from aws_lambda_powertools.utilities.typing import LambdaContext
from pydantic import BaseModel

from readthrough.domain.runs import RunRef
from readthrough.telemetry import logger

S = TypeVar("S", bound=RunRef)

Handler = Callable[[dict[str, Any], LambdaContext], Any]


def task(model: type[S]) -> Callable[[Callable[[S, float], BaseModel | None]], Handler]:
    """Makes a handler of a function that takes the state and the seconds that it has."""

    def decorate(function: Callable[[S, float], BaseModel | None]) -> Handler:
        def handler(event: dict[str, Any], context: LambdaContext) -> Any:
            state = model.model_validate(event)
            logger.append_keys(workspace_id=state.workspace_id, run_id=state.run_id)
            answer = function(state, context.get_remaining_time_in_millis() / 1000)
            return answer and answer.model_dump()

        return handler

    return decorate
