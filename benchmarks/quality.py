"""Scores of the general model on its held-out tests. docs/benchmarks.md has the method.

python benchmarks/quality.py --data DIR [--model DIR] [--split dev] [MEASURE ...]
"""

import argparse
import json
import random
from collections import Counter, defaultdict
from pathlib import Path

from relground import Extractor
from relground.formats.instances import read_instances
from relground.formats.rules import read_rules
from relground.text.words import folded_words
from relground_training.calibrate import calibration_error
from relground_training.general import datasets
from relground_training.general.documents import GoldDocument, fact_instance
from relground_training.general.labels import CORE, RELATIONS, renamed

PROBES = Path(__file__).parent / "probes"


def harmonic(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def ratio(part, whole):
    return part / whole if whole else 0.0


def f1(gold, answers, labels):
    right = sum(g == a and g in labels for g, a in zip(gold, answers, strict=True))
    return ratio(2 * right, sum(label in labels for label in [*gold, *answers]))


def fewrel(model, data, split):
    rules = read_rules(data / "fewrel" / "unseen_rules.jsonl")
    facts = datasets.records(data / "fewrel" / "unseen_test.jsonl")
    names = sorted({rule.relation for rule in rules})
    with Extractor(model, rules=rules) as extractor:
        results = extractor.classify(map(fact_instance, facts), relations=names, threshold=0)
    gold, answers = [fact["relation"] for fact in facts], [r.relation for r in results]
    by_relation = {name: f1(gold, answers, {name}) for name in names}
    return {"macro_f1": sum(by_relation.values()) / len(names), "by_relation": by_relation}


def semeval(model, data, split):
    rules = read_rules(data / "nero_rules" / "semeval.json")
    test = read_instances(data / "semeval" / "TEST_FILE_FULL.TXT")
    totals = Counter()
    for seed in range(10):
        rng = random.Random(seed)
        names = rng.sample(sorted({rule.relation for rule in rules}), 5)
        own = [pair for pair in test if pair.relation in names]
        others = [pair for pair in test if pair.relation not in names]
        drawn = own + rng.sample(others, round(len(own) * 0.174 / (1 - 0.174)))
        instances, gold = [pair.unlabelled() for pair in drawn], [pair.relation for pair in drawn]
        with Extractor(model, rules=[r for r in rules if r.relation in names]) as extractor:
            for name, threshold in (("f1", None), ("f1_forced_choice", 0)):
                results = extractor.classify(instances, relations=names, threshold=threshold)
                totals[name] += f1(gold, [result.relation for result in results], names) / 10
    return dict(totals)


def captures(model, data, split):
    rules = read_rules(data / "fewrel" / "unseen_rules.jsonl")
    names = sorted({rule.relation for rule in rules})
    captured, sure, total = [], 0, 0
    with Extractor(model, rules=rules) as extractor:
        for document in map(GoldDocument, datasets.redocred_documents(data, split)):
            pairs = document.unrelated_pairs()
            results = extractor.classify(pairs, relations=names)
            total += len(pairs)
            captured += [(p, r.relation) for p, r in zip(pairs, results, strict=True) if r.relation]
            sure += sum(result.score >= 0.7 for result in results)
    sample = []
    for pair, relation in random.Random(0).sample(captured, min(30, len(captured))):
        ends = [slice(pair[role]["start"], pair[role]["end"]) for role in ("subject", "object")]
        around = slice(max(0, min(e.start for e in ends) - 30), max(e.stop for e in ends) + 20)
        subject, object_, context = (pair["text"][part] for part in (*ends, around))
        sample.append(f"{subject} | {relation} | {object_} | {context}")
    return {
        "captured": len(captured) / total,
        "at_0.7": sure / total,
        "pairs": total,
        "sample": sample,
    }


def knowledgenet(model, data, split):
    facts = datasets.knowledgenet_facts(data, split)
    instances = [*map(fact_instance, facts)]
    documents = [{"text": i["text"], "entities": [i["subject"], i["object"]]} for i in instances]
    with Extractor(model) as extractor:
        results = extractor.extract(documents)
    found = defaultdict(list)
    for fact, instance, result in zip(facts, instances, results, strict=True):
        ends = [(instance[role]["start"], instance[role]["end"]) for role in ("subject", "object")]
        triples = {(t.relation, (t.subject.start, t.subject.end)) for t in result.triples}
        wanted = {
            (name, end)
            for name, reverse in map(renamed, datasets.KNOWLEDGENET[fact["relation"]])
            for end in (ends if RELATIONS[name].symmetric else [ends[reverse]])
        }
        found[fact["relation"]].append(bool(wanted & triples))
    by_relation = {name: sum(own) / len(own) for name, own in sorted(found.items())}
    return {"recall": sum(map(sum, found.values())) / len(facts), "by_relation": by_relation}


def redocred(model, data, split):
    documents = [*map(GoldDocument, datasets.redocred_documents(data, split))]
    with Extractor(model) as extractor:
        results = extractor.extract([document.text for document in documents])
        lowered = extractor.extract([_lower(document.text) for document in documents])
    scores = _documents(documents, results)
    lower = _documents(documents, lowered)
    return scores | {"lower_case": {name: lower[name] for name in ("f1", "entities_f1")}}


def entities(model, data, split):
    """For a bundle of any relations."""
    documents = [*map(GoldDocument, datasets.redocred_documents(data, split))]
    with Extractor(model) as extractor:
        return _entities(documents, extractor.extract([document.text for document in documents]))


def _entities(documents, results):
    counts = Counter()
    for document, result in zip(documents, results, strict=True):
        gold = {(*mention.characters, mention.type) for mention in document.mentions}
        ours = {(entity.start, entity.end, entity.type) for entity in result.entities}
        counts.update(both=len(gold & ours), either=len(gold) + len(ours))
        counts.update(spans=len({g[:2] for g in gold} & {o[:2] for o in ours}))
    return {
        "entities_f1": 2 * counts["both"] / counts["either"],
        "entities_f1_ignoring_type": 2 * counts["spans"] / counts["either"],
    }


def _lower(text):
    return "".join(c.lower() if len(c.lower()) == 1 else c for c in text)


def _documents(documents, results):
    claimed, findable = defaultdict(list), defaultdict(list)
    for document, result in zip(documents, results, strict=True):
        found = document.found(result.triples)
        for fact, score in found.items():
            claimed[fact[1]].append((score, fact in document.facts))
        for fact in document.findable:
            findable[fact[1]].append(fact in found)

    def over(names):
        right = [is_right for name in names for _, is_right in claimed[name]]
        hits = [hit for name in names for hit in findable[name]]
        precision, recall = ratio(sum(right), len(right)), ratio(sum(hits), len(hits))
        counts = {"claimed": len(right), "findable": len(hits)}
        return {
            "f1": harmonic(precision, recall),
            "precision": precision,
            "recall": recall,
        } | counts

    def error(names):
        return calibration_error(*zip(*(c for name in names for c in claimed[name]), strict=True))

    return over(CORE) | {
        "calibration_error": error(CORE),
        "calibration_error_all_relations": error(RELATIONS),
        **_entities(documents, results),
        "by_relation": {name: over([name]) for name in RELATIONS},
    }


def passes(extractor, probe):
    posted = extractor.rules.add(probe.get("rules", [])).rules
    (result,) = extractor.extract(probe["text"], terms=probe.get("terms"))
    symmetric = {relation.name for relation in extractor.relations() if relation.symmetric}
    for rule in posted:
        extractor.rules.remove(rule.id)
    found = {
        (folded_words(subject.text), t.relation, folded_words(object_.text))
        for t in result.triples
        for subject, object_ in [(t.subject, t.object), (t.object, t.subject)][
            : 1 + (t.relation in symmetric)
        ]
    }

    def has(subject, relation, object_):
        ends = folded_words(subject), folded_words(object_)
        return any((s, o) == ends and relation in (r, "*") for s, r, o in found)

    return all(has(*t) for t in probe["expect"]) and not any(has(*t) for t in probe["forbid"])


def probes(model, data, split):
    by_kind = defaultdict(list)
    with Extractor(model) as extractor:
        for probe in datasets.records(PROBES / f"{split}.jsonl"):
            by_kind[probe["kind"]].append(passes(extractor, probe))
        passed = [one for own in by_kind.values() for one in own]
        scores = {"passed": sum(passed) / len(passed)}
        if split == "test":
            given = [passes(extractor, probe) for probe in datasets.records(data / "probes.jsonl")]
            scores["data_folder_probes"] = f"{sum(given)} of {len(given)}"
    return scores | {"by_kind": {kind: sum(own) / len(own) for kind, own in by_kind.items()}}


MEASURES = {"dev": [redocred, entities, knowledgenet, probes]}
MEASURES["test"] = [*MEASURES["dev"], fewrel, semeval, captures]


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(own) for key, own in value.items()}
    return round(value, 3) if isinstance(value, float) else value


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help="default: all that the split has")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--split", choices=MEASURES, default="test")
    options = parser.parse_args()
    known = {measure.__name__: measure for measure in MEASURES[options.split]}
    for name in options.measures or known:
        scores = known[name](options.model, options.data, options.split)
        print(json.dumps({name: rounded(scores)}, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
