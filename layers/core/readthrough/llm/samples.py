"""The least that each of litellm's routes needs to run from end to end, for warming up."""

from readthrough.domain.chat import Function, JsonObject, Message, Request
from readthrough.llm.dialect import Json
from readthrough.llm.providers import COMPATIBLE

_CHAT = {"choices": [{"message": {"role": "assistant", "content": "{}"}}], "service_tier": "auto"}

ANSWERS: dict[str, tuple[str, Json]] = {
    COMPATIBLE: ("local/model", _CHAT),
    "openai": ("openai/gpt-4.1", _CHAT),
    "groq": ("groq/openai/gpt-oss-120b", _CHAT),
    "gemini": (
        "gemini/gemini-flash-latest",
        {"candidates": [{"content": {"parts": [{"text": "{}"}]}}], "usageMetadata": {}},
    ),
    "anthropic": (
        "anthropic/claude-haiku-4-5",
        {"content": [], "model": "", "stop_reason": "end_turn", "usage": {}},
    ),
}


def requests(model: str) -> list[Request]:
    messages = [Message(role="system", content="Answer."), Message(role="user", content="Hello.")]
    shape: JsonObject = {"type": "object", "properties": {}}
    return [
        Request(model, messages, 16, functions=[Function("end_call", "Hang up.", shape)]),
        Request(model, messages, 16, schema=shape),
    ]
