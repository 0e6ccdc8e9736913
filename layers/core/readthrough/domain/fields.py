"""What all request and record models are built from."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError, to_json, to_jsonable_python

from readthrough.domain import limits
from readthrough.domain.errors import Invalid, Refusal, TooLarge, suggestion

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

ID = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$"
STORED = "stored"  # the validation context of what was accepted earlier and must always open
BRANCH = "branch:"  # starts the tag of a union's branch, which is no part of a field's path


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(10)}"


def is_none(value: object) -> bool:
    return value is None


def is_empty(value: object) -> bool:
    return not value


def is_id(text: str) -> bool:
    return re.fullmatch(ID, text) is not None


def digest(value: object) -> str:
    """A hash of a value's content, whatever the order of its objects' keys."""
    text = json.dumps(to_jsonable_python(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def problem(field: str, message: str, kind: str = "invalid") -> PydanticCustomError:
    """For a model's validator to raise about one of its fields."""
    return PydanticCustomError(kind, "{message}", {"field": field, "message": message})


def on_input(check: Callable[[T], object]) -> AfterValidator:
    """A check that is not repeated on what is read back from the store."""

    def validate(value: T, info: ValidationInfo) -> T:
        if info.context != STORED:
            check(value)
        return value

    return AfterValidator(validate)


def first_repeat(values: Iterable[Hashable]) -> int | None:
    seen = set()
    for index, value in enumerate(values):
        if value in seen:
            return index
        seen.add(value)
    return None


def _not_blank(text: str) -> None:
    if not text.strip():
        raise ValueError("Must not be blank.")


def _distinct(values: Sequence[str]) -> None:
    if (index := first_repeat(values)) is not None:
        raise ValueError(f"'{values[index]}' is listed twice.")


def _blank_is_unset(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else value


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _shallow(value: object) -> None:
    if _depth(value) > limits.JSON_DEPTH:
        raise ValueError(f"Nest values at most {limits.JSON_DEPTH} deep.")


Id = Annotated[str, StringConstraints(pattern=ID)]
Text = Annotated[str, StringConstraints(min_length=1), on_input(_not_blank)]
Name = Annotated[str, StringConstraints(min_length=1, max_length=200), on_input(_not_blank)]
OptionalText = Annotated[str | None, BeforeValidator(_blank_is_unset)]
Distinct = on_input(_distinct)
Shallow = on_input(_shallow)


class Input(BaseModel):
    """A request, or part of one. A misspelt field is refused, since it could be a silent pass."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    read_only: ClassVar[set[str]] = {"id", "created_at", "updated_at", "changed_at"}
    synonyms: ClassVar[dict[str, str]] = {}
    max_bytes: ClassVar[int | None] = None

    @model_validator(mode="wrap")
    @classmethod
    def _accept(
        cls, data: Any, build: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if isinstance(data, cls):  # accepted once, it may go into any other model
            return data
        built = build(cls._known_fields(data))
        if info.context != STORED:
            built._check_size()
            built.check()
        return built

    @classmethod
    def _known_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return data
        known = {}
        for given, value in data.items():
            name = cls.synonyms.get(given, given)
            if name in known:
                raise problem(given, f"Give '{name}' once: it is here under two names.")
            if name in cls.model_fields:
                known[name] = value
            elif name not in cls.read_only:
                hint = suggestion(str(given), cls.model_fields)
                raise problem(str(given)[:100], f"Unknown field.{hint}")
        return known

    def _check_size(self) -> None:
        if self.max_bytes and len(to_json(self)) > self.max_bytes:
            largest = max(self, key=lambda field: len(to_json(field[1])))[0]
            message = f"Too large: with its other fields it may take {self.max_bytes:,} bytes."
            raise problem(largest, message, TooLarge.code)

    def check(self) -> None:
        """Raises a `problem` when the fields do not go together."""


class Record(BaseModel):
    id: str
    created_at: datetime = Field(default_factory=now)
    updated_at: datetime = Field(default_factory=now)


class DraftPart(Record):
    """A record that shapes an agent's behaviour."""

    changed_at: datetime = Field(default_factory=now)  # when `behaviour` last did

    def behaviour(self) -> object:
        raise NotImplementedError


def recast(model: type[M], source: BaseModel, /, **changes: object) -> M:
    """A `model` with the fields that it shares with `source`, which is valid already."""
    shared = {name: value for name, value in source if name in model.model_fields}
    return model.model_validate(shared | changes, context=STORED)


def revise(model: type[M], given: BaseModel, old: Record | None, /, **changes: object) -> M:
    """The record that `given` makes of `old`."""
    moment = now()
    created_at = old.created_at if old else moment
    record = recast(model, given, created_at=created_at, updated_at=moment, **changes)
    if isinstance(record, DraftPart):
        record.changed_at = moment
        if isinstance(old, DraftPart) and old.behaviour() == record.behaviour():
            record.changed_at = old.changed_at
    return record


def field_path(location: Iterable[str | int]) -> str:
    parts = [part for part in location if not str(part).startswith((BRANCH, "[key]"))]
    return "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in parts).lstrip(".")


def refusal_of(error: ErrorDetails) -> Refusal:
    """One of pydantic's errors, in the API's words."""
    inner = error.get("ctx", {}).get("field")
    field = field_path([*error["loc"], *([inner] if inner else [])])
    message = error["msg"].removeprefix("Value error, ")
    kind = TooLarge if error["type"] == TooLarge.code else Invalid
    return kind(f"{field}: {message}" if field else message, field or None)


def parse(model: type[M], data: object) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise refusal_of(error.errors()[0]) from None


def patch_of(model: type[Input], name: str) -> type[Input]:
    """`model` with every field optional."""
    fields: dict[str, Any] = {
        field: (info.rebuild_annotation(), Field(default_factory=lambda: None))
        for field, info in model.model_fields.items()
    }
    patch = create_model(name, __base__=Input, **fields)
    patch.read_only = model.read_only
    return patch


def patched(model: type[M], old: BaseModel, patch: BaseModel) -> M:
    changes = {name: getattr(patch, name) for name in patch.model_fields_set}
    return parse(model, dict(recast(model, old)) | changes)
