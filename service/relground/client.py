"""A client for the HTTP service, with the methods and the results of an `Extractor`."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter, ValidationError

from relground.errors import Overloaded, RelgroundError, Unreachable
from relground.inspection import Inspection
from relground.interface import Interface
from relground.preview import Preview
from relground.results import Change, Decision, Extraction, MinedPattern, RelationInfo, Results
from relground.rulebook import ETags, RuleLike, RuleList, RulesWritten, TermLists, as_etags
from relground.rules.rule import Rule
from relground.schema import (
    AddRulesRequest,
    AnswerRequest,
    ClassifyRequest,
    ExplainRequest,
    ExtractRequest,
    Input,
    MineRequest,
    NewRule,
    PreviewRequest,
    Rollback,
    TermList,
    parse,
)

T = TypeVar("T")
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


class Client(Interface):
    """Calls a relground server. One may be shared between threads.

    It sees its own changes to the rules on whichever replica answers. While the server is
    overloaded, it tries again for up to `timeout` seconds.
    """

    def __init__(
        self,
        url: str = "http://127.0.0.1:3000",
        *,
        api_key: str | None = None,
        timeout: float = 300,
    ) -> None:
        self._server = _Server(url, api_key, timeout)
        self.rules = RemoteRules(self._server)

    def close(self) -> None:
        self._server.http.close()

    def relations(self) -> list[RelationInfo]:
        """The classifier's relations, then those that only rules give."""
        return self._server.call(dict[str, list[RelationInfo]], "GET", "relations")["relations"]

    def _classify(self, request: ClassifyRequest) -> Results[Decision]:
        return self._server.call(Results[Decision], "POST", "classify", request)

    def _extract(self, request: ExtractRequest) -> Results[Extraction]:
        return self._server.call(Results[Extraction], "POST", "extract", request)

    def _explain(self, request: ExplainRequest) -> Inspection:
        return self._server.call(Inspection, "POST", "explain", request)

    def _preview(self, request: PreviewRequest) -> Preview:
        return self._server.call(Preview, "POST", "rules/preview", request)

    def _mine(self, request: MineRequest) -> Results[MinedPattern]:
        return self._server.call(Results[MinedPattern], "POST", "rules/mine", request)


class _Server:
    def __init__(self, url: str, api_key: str | None, timeout: float) -> None:
        import httpx  # Slow to import, and most programs need no client.

        headers = {"Content-Type": "application/json"}
        headers |= {"Authorization": f"Bearer {api_key}"} if api_key else {}
        base = f"{url if '://' in url else f'http://{url}'}".rstrip("/")
        self.http = httpx.Client(base_url=f"{base}/v1/", headers=headers, timeout=timeout)
        self.written = 0  # The newest version that this client has made.
        self._timeout, self._broken = timeout, httpx.TransportError

    def call(
        self,
        shape: type[T],
        method: str,
        path: str,
        body: Input | None = None,
        etag: ETags = (),
        **query: Any,
    ) -> T:
        if isinstance(body, AnswerRequest) and self.written > (body.rules_version or 0):
            body = body.model_copy(update={"rules_version": self.written})
        tags = ", ".join(f'"{tag}"' for tag in as_etags(etag))
        request = self.http.build_request(
            method,
            path,
            content=body.model_dump_json(exclude_defaults=True) if body else None,
            params={name: value for name, value in query.items() if value is not None},
            headers={"If-Match": tags} if tags else {},
        )
        deadline = time.monotonic() + self._timeout
        try:
            while (response := self.http.send(request)).status_code == Overloaded.status:
                asked = response.headers.get("retry-after", "")
                pause = (int(asked) if asked.isdecimal() else 1) * (1 + random.random())
                if time.monotonic() + pause > deadline:
                    break
                time.sleep(pause)
        except self._broken as error:
            where = request.url.netloc.decode()
            raise Unreachable(f"no answer from {where} ({error}); check that it runs") from error
        try:
            if response.is_success:
                answer: T = _adapter(shape).validate_json(response.content)
                return answer
            fault = _adapter(dict[str, dict[str, Any]]).validate_json(response.content)["error"]
            kinds = {kind.code: kind for kind in _family(RelgroundError)}
            raise kinds.get(fault["code"], RelgroundError)(fault["message"], fault["field"])
        except (ValidationError, KeyError):
            message = f"the answer, of status {response.status_code}, is not relground's"
            raise Unreachable(f"{message}; check the URL and any proxy") from None


class RemoteRules:
    """A server's rules and term lists, with the methods of `Extractor.rules`."""

    def __init__(self, server: _Server) -> None:
        self._server, self._call = server, server.call

    def get(self, rule_id: str) -> Rule:
        return self._call(Rule, "GET", _path("rules", rule_id))

    def add(self, rules: Iterable[RuleLike], *, force: bool = False) -> RulesWritten:
        body = parse(AddRulesRequest, {"rules": rules, "force": force})
        return self._noted(self._call(RulesWritten, "POST", "rules", body))

    def replace(
        self, rule_id: str, rule: RuleLike, *, force: bool = False, etag: ETags = ()
    ) -> RulesWritten:
        path, body = _path("rules", rule_id), parse(NewRule, rule)
        return self._noted(self._call(RulesWritten, "PUT", path, body, etag, force=force))

    def remove(self, rule_id: str, *, etag: ETags = ()) -> int:
        return self._version("DELETE", _path("rules", rule_id), None, etag)

    def history(self, *, before: int | None = None, limit: int = 100) -> list[Change]:
        shape = dict[str, list[Change]]
        return self._call(shape, "GET", "rules/history", before=before, limit=limit)["changes"]

    def rollback(self, version: int) -> int:
        return self._version("POST", "rules/rollback", parse(Rollback, {"version": version}))

    def terms(self, version: int | None = None) -> TermLists:
        return self._call(TermLists, "GET", "terms", version=version)

    def set_terms(self, kind: str, terms: Sequence[str]) -> TermLists:
        return self._write_terms("PUT", kind, terms)

    def add_terms(self, kind: str, terms: Sequence[str]) -> TermLists:
        return self._write_terms("POST", kind, terms)

    def remove_terms(self, kind: str) -> int:
        return self._version("DELETE", _path("terms", kind))

    def list(self, version: int | None = None) -> RuleList:
        return self._call(RuleList, "GET", "rules", version=version)

    def _write_terms(self, method: str, kind: str, terms: Sequence[str]) -> TermLists:
        body = parse(TermList, {"terms": terms})
        return self._noted(self._call(TermLists, method, _path("terms", kind), body))

    def _version(self, method: str, path: str, body: Input | None = None, etag: ETags = ()) -> int:
        version = self._call(dict[str, int], method, path, body, etag)["rules_version"]
        self._server.written = max(self._server.written, version)
        return version

    def _noted(self, answer: "_Written") -> "_Written":
        self._server.written = max(self._server.written, answer.rules_version)
        return answer


_Written = TypeVar("_Written", RulesWritten, TermLists)


def _path(collection: str, name: str) -> str:
    return f"{collection}/{quote(name, safe='').replace('.', '%2E')}"


def _family(kind: type[RelgroundError]) -> Iterator[type[RelgroundError]]:
    yield kind
    for child in kind.__subclasses__():
        yield from _family(child)
