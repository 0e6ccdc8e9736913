"""What is served without a credential."""

from functools import cache
from typing import Any

from aws_lambda_powertools.event_handler import Response
from aws_lambda_powertools.event_handler.openapi.models import APIKey, APIKeyIn, HTTPBearer

from api.responses import answer
from api.routing import app, base_path
from readthrough.ui.dashboard import page


@app.get("/", include_in_schema=False, enable_validation=False)
def home() -> Response[Any]:
    return answer(302, Location=f"{base_path()}/ui")


@app.get("/ui", include_in_schema=False, enable_validation=False)
def dashboard() -> Response[Any]:
    return Response(200, body=page().html, headers={**page().headers})


@app.get("/openapi.json", include_in_schema=False, enable_validation=False)
def openapi() -> Response[Any]:
    return answer(200, _document() | {"servers": [{"url": base_path() or "/"}]})


@cache
def _document() -> dict[str, Any]:
    schemes: dict[str, Any] = {
        "key": APIKey.model_validate({"name": "X-API-KEY", "in": APIKeyIn.header}),
        "bearer": HTTPBearer(),
    }
    document = app.get_openapi_schema(
        title="Readthrough",
        version="1",
        security_schemes=schemes,
        security=[{name: []} for name in schemes],
    )
    return document.model_dump(mode="json", by_alias=True, exclude_none=True)
