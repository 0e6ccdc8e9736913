"""Where each provider lives, what it speaks and how it wants the key."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import jwt

from readthrough.domain.chat import Endpoint, ModelError

# litellm's route for any server in OpenAI's format.
COMPATIBLE = "custom_openai"

DEFAULT_REGION = "us-east-1"
LIVEKIT_TOKEN_SECONDS = 600
CLOCK_SKEW_SECONDS = 5

Credentials = dict[str, str]


def _bearer(endpoint: Endpoint) -> Credentials:
    return {"Authorization": f"Bearer {endpoint.api_key}"}


def _sarvam(endpoint: Endpoint) -> Credentials:
    return {**_bearer(endpoint), "api-subscription-key": endpoint.api_key}


def _livekit(endpoint: Endpoint) -> Credentials:
    if not endpoint.api_secret:
        raise ModelError("The provider livekit needs an api_secret beside its api_key.")
    now = int(time.time())
    claims = {
        "iss": endpoint.api_key,
        "sub": "agent",
        "nbf": now - CLOCK_SKEW_SECONDS,
        "exp": now + LIVEKIT_TOKEN_SECONDS,
        "inference": {"perform": True},
    }
    return {"Authorization": f"Bearer {jwt.encode(claims, endpoint.api_secret, 'HS256')}"}


@dataclass(frozen=True)
class Provider:
    route: str = COMPATIBLE
    default_base: str = ""
    credentials: Callable[[Endpoint], Credentials] = _bearer

    def base(self, endpoint: Endpoint) -> str:
        return endpoint.api_base or self.default_base.format(region=region_of(endpoint))


PROVIDERS = {
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", lambda endpoint: {"x-api-key": endpoint.api_key}
    ),
    "bedrock": Provider("bedrock", "https://bedrock-runtime.{region}.amazonaws.com"),
    "gemini": Provider(
        "gemini",
        "https://generativelanguage.googleapis.com/v1beta",
        lambda endpoint: {"x-goog-api-key": endpoint.api_key},
    ),
    "groq": Provider("groq", "https://api.groq.com/openai/v1"),
    "livekit": Provider(COMPATIBLE, "https://agent-gateway.livekit.cloud/v1", _livekit),
    "openai": Provider("openai", "https://api.openai.com/v1"),
    # litellm's own route for Sarvam refuses tools to every model that its table doesn't list.
    "sarvam": Provider(COMPATIBLE, "https://api.sarvam.ai/v1", _sarvam),
}


def region_of(endpoint: Endpoint) -> str:
    region = endpoint.region or DEFAULT_REGION
    if not re.fullmatch(r"[a-z0-9-]{1,40}", region):
        raise ModelError(f"The provider's region must look like {DEFAULT_REGION}.")
    return region
