"""Requests to generate a suite or an agent's own tests."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from readthrough.domain import limits
from readthrough.domain.fields import Distinct, Id, Input, Name
from readthrough.domain.own_tests import OwnTest, OwnTestInput
from readthrough.domain.scenarios import Judges, Suite, SuiteConfig, TestType

Language = Literal["en", "zh"]
Hint = Annotated[str, StringConstraints(max_length=4000)]


class SuiteOrder(Input):
    agent_id: Id
    judges: Judges | None = None
    count: int = Field(8, ge=1, le=limits.SCENARIOS)
    hint: Hint | None = None
    name: Name | None = None
    config: SuiteConfig = SuiteConfig()  # the suite's; its judge_model also does the writing


class TestsOrder(Input):
    count: int = Field(5, ge=1, le=limits.GENERATED_TESTS)
    types: Annotated[list[TestType], Field(min_length=1), Distinct] | None = None
    focus: Hint | None = None
    language: Language = "en"
    save: bool = False


class GeneratedSuite(Suite):
    uncovered: list[str] = []


class GeneratedTests(BaseModel):
    tests: list[OwnTest | OwnTestInput]
    uncovered: list[str] = []
