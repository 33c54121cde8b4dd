"""Each stated limit, just under and far over, on one worker with a cap on its memory.

python benchmarks/limits.py [NAME ...]
"""

import json
import resource
import sys
import tempfile
import time

from operations import megabytes, repeating
from relground import limits
from servers import serving

CAP_BYTES, CAP_SECONDS = 3_000_000_000, 300
PROSE = "Kofi Lind was born in Accra, and for many years after that he lived quietly by the sea. "


def extract(*documents, **options):
    listed = [{"text": own} if isinstance(own, str) else own for own in documents]
    return "/v1/extract", {"documents": listed, **options}


def prose(size):
    return (PROSE * (size // len(PROSE) + 1))[:size]


def spans(starts, size=1):
    return [{"start": start, "end": start + size} for start in starts]


def crowded(sentences, crowd=100):
    """Sentences of `crowd` entities, each of one letter."""
    starts = (at * (2 * crowd + 3) + 2 * n for at in range(sentences) for n in range(crowd))
    return {"text": ("a " * crowd + ".\n\n") * sentences, "entities": spans(starts)}


def rule(pattern):
    return {"relation": "r", "pattern": pattern}


def preview(rules, *documents):
    return "/v1/rules/preview", extract(*documents)[1] | {"rules": rules}


def rule_file(count, per_relation):
    lines = (f"r{number // per_relation},SUBJ w{number} OBJ\n" for number in range(count))
    return "/v1/rules/import", {"name": "rules", "content": "".join(lines)}


def searching(steps):
    """Mentions that are found by their text, among words that all occur a thousand times."""
    words = [f"w{number}" for number in range(100)]
    text = (" ".join(words) + ".\n\n") * 1000 + "w1 w0"
    return extract({"text": text, "entities": [{"text": "w1 w0"}] * (steps // 2002)})


# From a size to a route and its body.
CASES = {
    "BODY_BYTES": lambda n: extract(*[prose(99_000)] * (n // 100_000)),
    "TEXT_CHARACTERS": lambda n: extract(prose(min(n, 15_000_000))),
    "ITEMS_PER_REQUEST": lambda n: extract(*[PROSE] * n),
    "MENTION_CHARACTERS": lambda n: extract({"text": "a" * n, "entities": spans([0], n)}),
    "ENTITIES_PER_DOCUMENT": lambda n: extract(crowded(min(n, 400_000) // 10, 10)),
    "ENTITIES_PER_WINDOW": lambda n: extract({"text": "a" * n, "entities": spans(range(n))}),
    "PAIRS": lambda n: extract(*[crowded(n // 99_000)] * 10, threshold=1),
    "TRIPLES": lambda n: extract(crowded(n // 9900), threshold=0, relations=["born_in"]),
    "EXPLAINED_TRIPLES": lambda n: extract(
        crowded(n // 9900), threshold=0, relations=["born_in"], explain=True
    ),
    "SCORES_PER_WINDOW": lambda n: extract(crowded(1, min(int((n / 2041) ** 0.5), 150))),
    "SEARCH_STEPS": searching,
    "PATTERN_CHARACTERS": lambda n: preview([rule(f"SUBJ {'a' * (n - 9)} OBJ")], PROSE),
    "PATTERN_WORDS": lambda n: preview([rule(f"SUBJ {'* ' * min(n, 900)}OBJ")], crowded(1, 150)),
    "DRAFT_RULES": lambda n: preview([rule(f"SUBJ * w{k} * OBJ") for k in range(n)], crowded(1)),
    "TERM_WORDS": lambda n: extract("a " * 50_000, terms={"A": ["a " * (min(n, 99) - 1) + "b"]}),
    "TERMS": lambda n: extract(PROSE, terms={"A": [f"{k:x}" for k in range(min(n, 1_500_000))]}),
    "RULES": lambda n: rule_file(n, 20),
}
BEFOREHAND = {"SCORES_PER_WINDOW": lambda: rule_file(2000, 1)}
# These are under every limit on size, and as costly as they can be made.
HOSTILE = {
    "found pairs": lambda: extract("Ann, Bob, " * 199_000, threshold=1),
    "one word": lambda: extract("a" * limits.TEXT_CHARACTERS),
    "only stops": lambda: extract(". " * (limits.TEXT_CHARACTERS // 2)),
    "empty objects": lambda: extract(*[{}] * 3_900_000),
    "unknown fields": lambda: ("/v1/extract", {f"{k:x}": 0 for k in range(1_200_000)}),
}


def trial(client, route, body):
    content = json.dumps(body)
    with repeating(lambda: time.sleep(0.05) or megabytes(client)) as sizes:
        began = time.perf_counter()
        answer = client.post(route, content=content, timeout=CAP_SECONDS)
        spent = time.perf_counter() - began
    cause = "" if answer.is_success else f": {answer.json()['error']['message'][:70]}"
    return f"{answer.status_code} in {spent:.2f} s, {max(sizes, default=0):.0f} MB{cause}"


def main():
    for name in sys.argv[1:] or [*CASES, *HOSTILE]:
        with (
            tempfile.TemporaryDirectory() as scratch,
            serving("--workers", 1, "--rules-db", f"{scratch}/rules.db") as client,
        ):
            client.process.children()[0].rlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
            if name in HOSTILE:
                print(name, trial(client, *HOSTILE[name]()), sep="; ", flush=True)
                continue
            if name in BEFOREHAND:
                trial(client, *BEFOREHAND[name]())
            limit = getattr(limits, name)
            over, under = (trial(client, *CASES[name](size)) for size in (10 * limit, limit))
            print(name, f"at it {under}", f"far over {over}", sep="; ", flush=True)


if __name__ == "__main__":
    main()
