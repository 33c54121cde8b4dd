"""What callers send, the same over HTTP, in files and from Python."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from relground import limits
from relground.errors import InvalidInput, LimitExceeded, excerpt, field_path

NO_RELATION = "no_relation"

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
RelationName = Annotated[
    Name, AfterValidator(lambda name: NO_RELATION if name.lower() == NO_RELATION else name)
]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Offset = Annotated[int, Field(strict=True)]
Terms = dict[Name, list[Name]]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Mention(Input):
    """Offsets in code points, `end` exclusive; or a `text` that occurs once as whole words."""

    start: Offset | None = None
    end: Offset | None = None
    text: Text | None = None
    type: Name | None = None


class Instance(Input):
    text: Text
    subject: Mention
    object: Mention


class Document(Input):
    text: Text
    entities: list[Mention] | None = Field(None, description="Used instead of the tagger's.")


class Options(Input):
    relations: list[Name] | None = Field(None, min_length=1, description="Consider only these.")
    threshold: float | None = Field(None, ge=0, le=1, description="Default: the bundle's.")
    explain: bool = Field(False, description="Add each word's weight and the runner-up rules.")
    terms: Terms = Field({}, description="Words that are entities, by type.")


class ClassifyRequest(Options):
    instances: list[Instance]
    top_k: int | None = Field(None, ge=1, le=100, description="Add this many candidates.")


class ExtractRequest(Options):
    documents: list[Document]


class NewRule(Input):
    """A relation with either a pattern or an example sentence."""

    relation: RelationName
    pattern: Text | None = None
    example: Instance | None = None
    match: Literal["soft", "exact"] = Field("soft", description="`exact` turns soft matching off.")
    suppresses: list[Name] = Field([], description="For `no_relation`: remove only these.")
    symmetric: bool = Field(False, description="The relation holds both ways round.")


class AddRulesRequest(Input):
    rules: list[NewRule]
    force: bool = Field(False, description="Accept a rule that reads a known relation backwards.")


class TermList(Input):
    terms: list[Name] = Field(min_length=1)


InputT = TypeVar("InputT", bound=BaseModel)


def parse(shape: type[InputT], value: object) -> InputT:
    """Validate a value, or the JSON in bytes, and report its first fault."""
    try:
        if isinstance(value, bytes):
            return shape.model_validate_json(value)
        return shape.model_validate(value)
    except ValidationError as error:
        raise first_fault(error.errors()) from None


def first_fault(faults: Sequence[Mapping[str, Any]]) -> InvalidInput:
    # A misspelt field is both unknown and missing; the first of these tells more.
    fault = min(faults, key=lambda one: one["type"] != "extra_forbidden")
    field = field_path(fault["loc"]) or None
    match fault["type"]:
        case "extra_forbidden":
            return InvalidInput("there is no such field; remove it or check its spelling", field)
        case "missing":
            return InvalidInput("this field is required; add it", field)
        case "json_invalid":
            return InvalidInput(f"this is not valid JSON ({fault['ctx']['error']}); correct it")
        case "too_long" | "string_too_long":
            size, limit = len(fault["input"]), fault["ctx"]["max_length"]
            return LimitExceeded(
                f"a length of {size:,} is past the limit of {limit:,}; split or shorten it", field
            )
    message = fault["msg"][0].lower() + fault["msg"][1:]
    return InvalidInput(f"{message}, but is {excerpt(fault['input'])}", field)
