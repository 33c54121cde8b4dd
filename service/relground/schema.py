"""What callers send, the same over HTTP, in files and from Python."""

from collections.abc import Mapping, Sequence, Sized
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Discriminator,
    Field,
    StringConstraints,
    Tag,
    ValidationError,
)
from pydantic_core import from_json

from relground import limits
from relground.errors import InvalidInput, LimitExceeded, excerpt, field_path

NO_RELATION = "no_relation"

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
RelationName = Annotated[
    Name, AfterValidator(lambda name: NO_RELATION if name.lower() == NO_RELATION else name)
]
Text = Annotated[str, Field(max_length=limits.TEXT_CHARACTERS)]
Offset = Annotated[int, Field(strict=True)]
Item = TypeVar("Item")
# Only the first fault is reported, and a list of a million could have as many.
Many = Annotated[list[Item], Field(fail_fast=True)]
Entities = Annotated[Many[Item], Field(max_length=limits.ENTITIES_PER_DOCUMENT)]
Terms = Annotated[Many[Name], Field(max_length=limits.TERMS)]
_MOST_FAULTS = 1000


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
    entities: Entities[Mention] | None = Field(None, description="Used instead of the tagger's.")


class TokenMention(Input):
    """Offsets in tokens, `token_end` exclusive."""

    token_start: Offset
    token_end: Offset
    type: Name | None = None


class TokenInstance(Input):
    tokens: Many[Text]
    subject: TokenMention
    object: TokenMention


class TokenDocument(Input):
    tokens: Many[Text]
    entities: Entities[TokenMention] | None = None


_AS_TEXT, _AS_TOKENS = "(text)", "(tokens)"  # Pydantic puts these into an error's path.


def _form(item: object) -> str:
    has_tokens = "tokens" in item if isinstance(item, Mapping) else hasattr(item, "tokens")
    return _AS_TOKENS if has_tokens else _AS_TEXT


AnyInstance = Annotated[
    Annotated[Instance, Tag(_AS_TEXT)] | Annotated[TokenInstance, Tag(_AS_TOKENS)],
    Discriminator(_form),
]
AnyDocument = Annotated[
    Annotated[Document, Tag(_AS_TEXT)] | Annotated[TokenDocument, Tag(_AS_TOKENS)],
    Discriminator(_form),
]


class TextRequest(Input):
    terms: dict[Name, Terms] = Field({}, max_length=1000, description="Entities' words, by type.")

    def options(self) -> "Options":
        """Its own, with the defaults for those that it lacks."""
        own = {name: value for name, value in self if name in Options.model_fields}
        return Options.model_construct(**own)


class ScoreRequest(TextRequest):
    threshold: float | None = Field(None, ge=0, le=1, description="Default: the bundle's.")


class AnswerRequest(ScoreRequest):
    relations: Many[Name] | None = Field(None, min_length=1, description="Consider only these.")
    rules_version: int | None = Field(None, ge=0, description="Wait for this or a later one.")


class Options(AnswerRequest):
    explain: bool = Field(False, description="Add each word's weight and the runner-up rules.")


class ClassifyRequest(Options):
    instances: Many[AnyInstance]
    top_k: int | None = Field(None, ge=1, le=100, description="Add this many candidates.")


class ExtractRequest(Options):
    documents: Many[AnyDocument]


class ExplainRequest(AnswerRequest):
    document: Document
    subject: Mention
    object: Mention


class NewRule(Input):
    """A relation with either a pattern or an example sentence."""

    relation: RelationName
    pattern: Text | None = None
    example: Instance | None = None
    match: Literal["soft", "exact"] = Field("soft", description="`exact` turns soft matching off.")
    suppresses: Many[Name] = Field(
        [], max_length=1000, description="For `no_relation`: remove only these."
    )
    symmetric: bool = Field(False, description="The relation holds both ways round.")


class AddRulesRequest(Input):
    rules: Many[NewRule]
    force: bool = Field(False, description="Accept a rule that reads a known relation backwards.")


class PreviewRequest(ScoreRequest):
    rules: Many[NewRule] = Field(min_length=1, max_length=limits.DRAFT_RULES)
    documents: Many[AnyDocument]
    replaces: Name | None = Field(None, description="The id of a stored rule to leave out.")


class MineRequest(TextRequest):
    documents: Many[AnyDocument]
    min_count: int = Field(3, ge=1, description="Leave out rarer patterns.")


class TermList(Input):
    terms: Terms = Field(min_length=1)


class Rollback(Input):
    version: Offset


class File(Input):
    name: Name = Field(description="Its ending tells a table from text.")
    content: str

    @property
    def text(self) -> str:
        return self.content.removeprefix("\ufeff")


InputT = TypeVar("InputT", bound=BaseModel)


def parse(shape: type[InputT], value: object) -> InputT:
    """Validate a value, or the JSON in bytes, and report its first fault."""
    try:
        if isinstance(value, bytes):
            return shape.model_validate_json(value, strict=True)
        return shape.model_validate(value)
    except ValidationError as error:
        if (count := error.error_count()) > _MOST_FAULTS:
            raise InvalidInput(f"{count:,} fields are unknown or wrong; check the shape") from None
        raise first_fault(error.errors()) from None


def parse_json(content: str | bytes | bytearray) -> object:
    try:
        return from_json(content.rstrip())
    except ValueError as error:
        raise _not_json(error) from None


def _not_json(cause: object) -> InvalidInput:
    place = str(cause).replace("line 1 column", "column")  # A file's own line number goes in front.
    return InvalidInput(f"this is not valid JSON ({place}); correct it")


def refuse_too_many(items: Sized, field: str) -> None:
    """For a server, which must share its time. A library call takes any number."""
    limits.refuse_past(limits.ITEMS_PER_REQUEST, len(items), field, "send fewer at a time", field)


def first_fault(faults: Sequence[Mapping[str, Any]]) -> InvalidInput:
    # A misspelt field is both unknown and missing; the first of these tells more.
    fault = min(faults, key=lambda one: one["type"] != "extra_forbidden")
    path = [part for part in fault["loc"] if part not in (_AS_TEXT, _AS_TOKENS)]
    field = field_path([part[:200] if isinstance(part, str) else part for part in path]) or None
    in_tokens = _AS_TOKENS in fault["loc"] or any("token_start" in one["loc"] for one in faults)
    match fault["type"]:
        case "extra_forbidden" if in_tokens and path[-1] in Mention.model_fields:
            remedy = 'give "token_start" and "token_end", and no "text"'
            return InvalidInput(f'"tokens" go with offsets in tokens; {remedy}', field)
        case "extra_forbidden" if path[-1] in ("token_start", "token_end"):
            return InvalidInput(
                'offsets in tokens need "tokens" in place of "text"; send those', field
            )
        case "extra_forbidden":
            return InvalidInput("there is no such field; remove it or check its spelling", field)
        case "missing":
            return InvalidInput("this field is required; add it", field)
        case "json_invalid":
            return _not_json(fault["ctx"]["error"])
        case "too_long" | "string_too_long":
            size, limit = len(fault["input"]), fault["ctx"]["max_length"]
            return LimitExceeded(
                f"a length of {size:,} is past the limit of {limit:,}; split or shorten it", field
            )
    message = fault["msg"][0].lower() + fault["msg"][1:]
    return InvalidInput(f"{message}, but is {excerpt(fault['input'])}", field)
