"""The calls that an `Extractor` and a `Client` have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

from relground.collector import uncollected
from relground.inspection import Inspection
from relground.preview import Preview
from relground.results import Decision, Extraction, MinedPattern, RelationInfo, Results
from relground.rulebook import RuleLike
from relground.schema import (
    AnyDocument,
    AnyInstance,
    ClassifyRequest,
    Document,
    ExplainRequest,
    ExtractRequest,
    Input,
    Mention,
    MineRequest,
    PreviewRequest,
    parse,
)

DocumentLike = str | AnyDocument | Mapping[str, Any]
Documents = DocumentLike | Iterable[DocumentLike]
MentionLike = str | Mention | Mapping[str, Any]
TermLists = Mapping[str, Sequence[str]] | None
Request = TypeVar("Request", bound=Input)


class Interface(ABC):
    """Arguments and results have the fields of the HTTP API. A string stands for `{"text": …}`."""

    def classify(
        self,
        instances: Iterable[AnyInstance | Mapping[str, Any]],
        *,
        relations: Sequence[str] | None = None,
        threshold: float | None = None,
        explain: bool = False,
        terms: TermLists = None,
        top_k: int | None = None,
        rules_version: int | None = None,
    ) -> Results[Decision]:
        """The best relation, or none, for each ordered pair."""
        return self._classify(_request(ClassifyRequest, locals()))

    def extract(
        self,
        documents: Documents,
        *,
        relations: Sequence[str] | None = None,
        threshold: float | None = None,
        explain: bool = False,
        terms: TermLists = None,
        rules_version: int | None = None,
    ) -> Results[Extraction]:
        """The entities and the triples of each document."""
        documents = _listed(documents)
        return self._extract(_request(ExtractRequest, locals()))

    def explain(
        self,
        document: str | Document | Mapping[str, Any],
        subject: MentionLike,
        object: MentionLike,
        *,
        relations: Sequence[str] | None = None,
        threshold: float | None = None,
        terms: TermLists = None,
        rules_version: int | None = None,
    ) -> Inspection:
        """Why a pair has the relations that `extract` gives it, or what stands in their way."""
        document, subject, object = map(_with_text, (document, subject, object))
        return self._explain(_request(ExplainRequest, locals()))

    def preview(
        self,
        rules: Iterable[RuleLike],
        documents: Documents,
        *,
        replaces: str | None = None,
        threshold: float | None = None,
        terms: TermLists = None,
    ) -> Preview:
        """What these rules would match and change, in place of the rule `replaces`, if any."""
        documents = _listed(documents)
        return self._preview(_request(PreviewRequest, locals()))

    def mine(
        self, documents: Documents, *, min_count: int = 3, terms: TermLists = None
    ) -> Results[MinedPattern]:
        """The patterns that occur at least `min_count` times, most frequent first."""
        documents = _listed(documents)
        return self._mine(_request(MineRequest, locals()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def relations(self) -> list[RelationInfo]: ...

    @abstractmethod
    def _classify(self, request: ClassifyRequest) -> Results[Decision]: ...

    @abstractmethod
    def _extract(self, request: ExtractRequest) -> Results[Extraction]: ...

    @abstractmethod
    def _explain(self, request: ExplainRequest) -> Inspection: ...

    @abstractmethod
    def _preview(self, request: PreviewRequest) -> Preview: ...

    @abstractmethod
    def _mine(self, request: MineRequest) -> Results[MinedPattern]: ...


@uncollected()
def _request(shape: type[Request], arguments: Mapping[str, Any]) -> Request:
    given = {name: own for name, own in arguments.items() if name != "self" and own is not None}
    return parse(shape, given)


def _with_text(value: Any) -> Any:
    return {"text": value} if isinstance(value, str) else value


def _listed(documents: Documents) -> list[DocumentLike]:
    listed = [documents] if isinstance(documents, str | Input | Mapping) else documents
    return [*map(_with_text, listed)]
