"""What callers get back, the same over HTTP and from Python."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import Field

T = TypeVar("T")

Source = Literal["classifier", "rule"]
Action = Literal["start", "add", "replace", "remove", "terms", "rollback"]
_IF_ASKED = Field(exclude_if=lambda value: value is None)


@dataclass(frozen=True, slots=True)
class Offsets:
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Entity:
    text: str
    start: int
    end: int
    type: str | None
    # Only for a document that was sent as tokens.
    token_start: Annotated[int | None, _IF_ASKED] = None
    token_end: Annotated[int | None, _IF_ASKED] = None


@dataclass(frozen=True, slots=True)
class RuleMatch:
    id: str
    relation: str
    pattern: str
    similarity: float
    exact: bool


@dataclass(frozen=True, slots=True)
class WordWeight:
    text: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True, slots=True)
class Explanation:
    words: list[WordWeight]
    runner_up_rules: list[RuleMatch]


@dataclass(frozen=True, slots=True)
class Candidate:
    relation: str
    score: float
    source: Source
    rule: RuleMatch | None


@dataclass(frozen=True, slots=True)
class Decision:
    """The answer for one ordered pair. With no relation, `rule` is the one that suppressed it."""

    relation: str | None
    score: float
    source: Source | None
    rule: RuleMatch | None
    candidates: Annotated[list[Candidate] | None, _IF_ASKED] = None
    explanation: Annotated[Explanation | None, _IF_ASKED] = None


@dataclass(frozen=True, slots=True)
class Triple:
    subject: Entity
    relation: str
    object: Entity
    score: float
    source: Source
    rule: RuleMatch | None
    sentence: Offsets
    explanation: Annotated[Explanation | None, _IF_ASKED] = None


@dataclass(frozen=True, slots=True)
class Extraction:
    entities: list[Entity]
    triples: list[Triple]
    # For a document that was sent as tokens: the text in which `start` and `end` count.
    text: Annotated[str | None, _IF_ASKED] = None


@dataclass(frozen=True)
class Results(Generic[T]):
    """One result for each input, in order, all from one version of the rules."""

    results: list[T]
    model: str
    rules_version: int

    def __iter__(self) -> Iterator[T]:
        return iter(self.results)

    def __getitem__(self, index: int) -> T:
        return self.results[index]

    def __len__(self) -> int:
        return len(self.results)


@dataclass(frozen=True)
class RuleWarning:
    rule: str  # its id
    code: Literal["unknown_type", "unknown_relation", "same_wording", "backwards"]
    message: str


@dataclass(frozen=True)
class Change:
    """What made one version of the rules."""

    version: int
    time: datetime
    action: Action
    summary: str


@dataclass(frozen=True)
class MinedPattern:
    pattern: str
    count: int  # Of pairs, with those of the variants.
    suggestion: str  # The relation that most of them get now, if any.
    example: str
    variants: list[str]


@dataclass(frozen=True)
class RelationInfo:
    name: str
    classifier: bool  # False: only users' rules give it.
    subject_types: list[str]
    object_types: list[str]
    symmetric: bool
    rules: int
    user_rules: int
