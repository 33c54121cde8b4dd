"""The client, and with it every route, against an `Extractor` in this process."""

import inspect
import re
from dataclasses import asdict

import pytest

import relground
from conftest import pair
from relground import Client, EditConflict, Extractor, InvalidInput, Unauthorized, Unreachable
from relground.client import RemoteRules
from servers import free_port, serving

TEXT = "🎉 Mei Oduya founded Tarnwick. Tarnwick bought Brell Foods. Aspirin eased the pain."
BOUGHT = {"relation": "acquired", "pattern": "SUBJ-ORG bought OBJ-ORG"}


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    database = tmp_path_factory.mktemp("client") / "rules.db"
    with serving("--rules-db", database, env={"RELGROUND_API_KEY": "sesame"}) as server:
        yield str(server.base_url)


def story(finder):
    """The same calls, for either kind."""
    book = finder.rules
    yield finder.preview([BOUGHT], TEXT)
    yield (written := book.add([BOUGHT]))
    (rule,) = written.rules
    yield book.set_terms("drug", ["aspirin"]), book.add_terms("DRUG", ["ibuprofen"])
    yield finder.extract([TEXT, {"tokens": TEXT.split()}], explain=True, terms={"ILL": ["pain"]})
    yield finder.classify([pair(TEXT, "Brell Foods", "Mei Oduya")], top_k=2, threshold=0)
    yield finder.explain(TEXT, "Mei Oduya", {"start": 20, "end": 28})
    yield finder.mine([TEXT] * 2, min_count=2), finder.relations()
    yield book.replace(rule.id, BOUGHT | {"match": "exact"}, etag=rule.etag), book.get(rule.id)
    with pytest.raises(EditConflict, match="has changed since"):
        book.remove(rule.id, etag=rule.etag)
    with pytest.raises(InvalidInput, match=r"instances\[0\].subject: 'Nobody' is not in the text"):
        finder.classify([pair(TEXT, "Nobody", "pain")])
    yield book.remove(rule.id), book.remove_terms("drug"), book.list(), book.list(1), book.terms(2)
    yield book.rollback(3), book.list(), book.terms()
    yield [
        asdict(change) | {"time": change.time.tzinfo.utcoffset(None)} for change in book.history()
    ]


def test_a_client_gives_what_an_extractor_gives(url, extractor):
    with Client(url, api_key="sesame") as client:
        for ours, theirs in zip(story(client), story(extractor), strict=True):
            assert len({re.sub("'[0-9a-f]{12}'", "id", repr(own)) for own in (ours, theirs)}) == 1


def test_their_methods_have_the_same_parameters(extractor):
    for name, method in inspect.getmembers(RemoteRules, inspect.isfunction):
        if not name.startswith("_"):
            assert inspect.signature(method) == inspect.signature(
                getattr(type(extractor.rules), name)
            )
    assert Client.extract is Extractor.extract


def test_a_clients_failures_are_ours(url):
    with Client(url) as client, pytest.raises(Unauthorized):
        client.relations()
    with (
        Client(f"127.0.0.1:{free_port()}") as client,
        pytest.raises(Unreachable, match="no answer"),
    ):
        client.relations()


def test_the_exported_names():
    names = """BundleError Change Client Decision EditConflict Entity Extraction Extractor Forbidden
        Inspection InvalidInput LimitExceeded MinedPattern NotFound Overloaded Preview
        RelgroundError Results Rule RuleConflict RuleMatch StaleRules StoreError Triple
        Unauthorized Unreachable"""
    assert relground.__all__ == names.split()
