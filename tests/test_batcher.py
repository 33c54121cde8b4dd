import asyncio

import pytest

from conftest import pair
from relground import InvalidInput
from relground.http.batcher import CHARACTERS, Batcher, Turns
from relground.schema import Instance

BORN = Instance(**pair("Kofi Lind was born in Accra.", "Kofi Lind", "Accra"))
FOUNDED = Instance(**pair("Mei Oduya founded Tarnwick.", "Tarnwick", "Mei Oduya"))


async def still_there():
    return False


def at_once(reader, requests):
    """Each request's outcome, and the size of each call of the extractor."""
    calls = []

    def classify(instances, **options):
        calls.append(len(instances))
        return reader.classify(instances, **options)

    async def gathered():
        batcher = Batcher(classify, Turns())
        answers = (batcher.answer(items, still_there, **options) for items, options in requests)
        return await asyncio.gather(*answers, return_exceptions=True)

    return asyncio.run(gathered()), calls


def test_queued_requests_with_the_same_options_share_a_call(reader):
    strict = {"threshold": 1}
    requests = [
        ([BORN], {}),
        ([BORN], strict),
        ([FOUNDED, BORN], {}),
        ([], {}),
        ([FOUNDED], strict),
    ]
    answers, calls = at_once(reader, requests)
    assert calls == [3, 2]
    assert [[one.relation for one in answer] for answer in answers] == [
        ["born_in"],
        [None],
        ["founded_by", "born_in"],
        [],
        [None],
    ]


def test_a_bad_request_fails_alone_under_its_own_field(reader):
    bad = Instance(**pair("A secret text.", "Nobody", "text"))
    (first, failed, last), _ = at_once(reader, [([BORN], {}), ([bad], {}), ([FOUNDED], {})])
    assert (first[0].relation, last[0].relation) == ("born_in", "founded_by")
    assert isinstance(failed, InvalidInput)
    assert failed.field == "instances[0].subject"


@pytest.mark.parametrize(("sizes", "expected"), [([100] * 3, [100] * 3), ([1, 200, 1], [2, 200])])
def test_a_batch_is_bounded_and_a_large_request_goes_beside_it(reader, sizes, expected):
    assert 100 * 50 < CHARACTERS < 200 * 50
    answers, calls = at_once(reader, [([BORN] * size, {}) for size in sizes])
    assert ([*map(len, answers)], sorted(calls)) == (sizes, expected)
