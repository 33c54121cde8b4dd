"""Speed beside the baselines, in one run, as ratios. docs/benchmarks.md has the method.

python benchmarks/speed.py --data DIR [--model DIR] [--student TEACHER STUDENT] [MEASURE ...]
"""

import argparse
import gc
import json
import random
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from functools import cached_property
from itertools import permutations
from pathlib import Path

import joblib
import psutil

import baselines
from load import Server, seconds
from relground import Extractor
from relground.evaluation import evaluate
from relground.formats.instances import read_instances
from relground.text.sentences import split_sentences
from relground.text.words import Words
from relground_training.general.datasets import redocred_documents
from relground_training.general.documents import GoldDocument
from servers import RELGROUND, free_port, serving, started

MEASURES = ("http", "documents", "entities", "student", "rules", "scale")


def batches(items, size=baselines.BATCH):
    return [items[at : at + size] for at in range(0, len(items), size)]


def show(what, value, unit, **others):
    """`others` are figures in the same unit to compare with."""
    ratios = (
        f"{value / own:.2f} x {name.replace('_', ' ')} ({own:.4g})" for name, own in others.items()
    )
    print(f"{what}: {value:.4g} {unit}", *ratios, sep="; ", flush=True)


def median_seconds(work, inputs):
    return statistics.median(seconds(work, own) for own in inputs)


class Benchmark:
    def __init__(self, options, scratch):
        self.options, self.scratch, self.model = options, scratch, options.model
        self.test = read_instances(options.data / "semeval" / "TEST_FILE_FULL.TXT")
        self.pairs = [pair.unlabelled().model_dump(exclude_none=True) for pair in self.test]
        gold = redocred_documents(options.data, "test")
        self.texts = [{"text": GoldDocument(document).text} for document in gold]
        self.shared = ["--rules-db", scratch / "rules.db"]
        self.shared += ["--model", self.model] if self.model else []

    @cached_property
    def a(self):
        return baselines.a_pairs_a_second(self.pairs[::6])

    @cached_property
    def sentences(self):
        """Each of the documents' sentences, with the entities that we find in it."""
        with Extractor(self.model) as extractor:
            results = extractor.extract(self.texts)
        found = []
        for document, result in zip(self.texts, results, strict=True):
            words = Words(document["text"])
            for start, end in map(words.characters, split_sentences(words)):
                inside = (e for e in result.entities if start <= e.start and e.end <= end)
                spans = [{"start": e.start - start, "end": e.end - start} for e in inside]
                found.append({"text": document["text"][start:end], "entities": spans})
        return found

    @contextmanager
    def serve(self):
        with serving(*self.shared) as client:
            yield Server(client, self.scratch)

    def command(self, documents):
        """The seconds and the most megabytes that `extract` takes over a file."""
        file = self.scratch / "documents.jsonl"
        file.write_text("".join(json.dumps(document) + "\n" for document in documents))
        began, most = time.perf_counter(), 0
        process = psutil.Popen(
            [*RELGROUND, "extract", file, *self.shared], stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            most = max(most, process.memory_info().rss)
            time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - began, most / 1e6

    def http(self):
        singles = [{"instances": [pair]} for pair in self.pairs]
        requests = batches(self.pairs)[:-1]

        baselines.export_b(self.scratch)
        env = {"STOCK_MODEL": str(self.scratch), "BENTOML_HOME": str(self.scratch / "bentoml")}
        env["BENTOML_DO_NOT_TRACK"], port = "true", free_port()
        stock = started(baselines.b_command(port), port, env, Path(__file__).parent)
        with stock as client, self.serve() as ours:
            b = Server(client, self.scratch)
            b_fresh = b.median_ms(singles[:300])
            for server in (b, ours):
                server.load(singles, 4)  # Warms it up, and lets B's batcher learn its timing.
            time.sleep(2)
            # They take turns, so that a change in the machine's speed meets both alike.
            turns = [[own.median_ms(part) for own in (b, ours)] for part in batches(singles, 100)]
            b_warm, idle = map(statistics.median, zip(*turns, strict=True))
            b_rate, b_p99 = b.load(singles, 32)
            rate, p99 = ours.load(singles, 32)
            after, b_idle = ours.median_ms(singles[:300]), min(b_fresh, b_warm)
            bulk = baselines.BATCH * ours.load([{"instances": own} for own in requests], 8)[0]
            worker = ours.largest_process_mb()
        limit = baselines.limit_pairs_a_second(self.model, requests, joblib.cpu_count())
        show("32 pairs a request, 8 clients", bulk, "pairs/s", A=self.a, the_limit=limit)
        show("one pair a request, 32 clients", rate, "pairs/s", B=b_rate)
        show("  its p99", p99, "ms", B=b_p99)
        show("one client, idle", idle, "ms", B_idle=b_idle)
        show("one client, after a burst", after, "ms", B_idle=b_idle)
        show("a worker", worker, "MB")
        show("start to ready", ours.seconds_to_ready, "s", B=b.seconds_to_ready)

    def documents(self):
        pairs = [
            {"text": sentence["text"], "subject": subject, "object": object_}
            for sentence in self.sentences
            for subject, object_ in permutations(sentence["entities"], 2)
        ]
        count = len(self.texts)
        a = baselines.a_pairs_a_second(random.Random(0).sample(pairs, 256)) * count / len(pairs)
        with Extractor(self.model) as extractor:
            show(
                "documents, Python", count / seconds(extractor.extract, self.texts), "a second", A=a
            )
            show("  one alone", 1000 * median_seconds(extractor.extract, self.texts[:50]), "ms")
        with self.serve() as server:
            spent = seconds(server.post, "/v1/extract", {"documents": self.texts})
            show("documents, HTTP", count / spent, "a second", A=a)
        show("documents, command line", count / self.command(self.texts)[0], "a second", A=a)

    def entities(self):
        ten = [sentence for sentence in self.sentences if len(sentence["entities"]) == 10]
        ones = [
            [{"text": s["text"], "subject": s["entities"][0], "object": s["entities"][1]}]
            for s in ten
        ]
        with Extractor(self.model) as extractor:
            one = median_seconds(extractor.classify, 5 * ones)
            all_pairs = median_seconds(extractor.extract, 5 * ten)
        show("a sentence with 10 entities", 1000 * all_pairs, "ms", one_pair=1000 * one)

    def rates(self, *extractors):
        """They take turns, so that a change in the machine's speed meets all alike."""
        turns = [[seconds(own.classify, self.pairs) for own in extractors] for _ in range(5)]
        return [len(self.pairs) / statistics.median(own) for own in zip(*turns, strict=True)]

    def student(self):
        if not self.options.student:
            return
        teacher, student = self.options.student
        with Extractor(teacher) as large, Extractor(student) as small:
            fast, slow = self.rates(small, large)
            show("the student", fast, "pairs/s", A=self.a, its_teacher=slow)
            ours, theirs = (100 * evaluate(own, self.test).f1 for own in (small, large))
        show("  on SemEval", ours, "F1", its_teacher=theirs)

    def rules(self):
        """The rules' words are runs of words from the documents, 20 rules for a relation."""
        words = [word for text in self.texts for word in text["text"].split() if word.islower()]
        wordings = dict.fromkeys(" ".join(words[at : at + 4]) for at in range(len(words)))
        rules = [
            {"relation": f"relation_{number // 20}", "pattern": f"SUBJ {wording} OBJ"}
            for number, wording in enumerate([*wordings][:10_020])
        ]
        with (
            Extractor(self.model, rules_db=self.scratch / "many.db") as many,
            Extractor(self.model, rules_db=self.scratch / "none.db") as none,
        ):

            def add(extractor, rule):
                extractor.rules.add([rule])
                extractor.classify(self.pairs[:1])

            many.rules.add(rules[:-20])
            slow, fast = self.rates(many, none)
            turns = [[seconds(add, own, rule) for own in (many, none)] for rule in rules[-20:]]
        late, early = (1000 * statistics.median(own) for own in zip(*turns, strict=True))
        show("10,000 rules", slow, "pairs/s", none=fast)
        show("  adding one, and the next answer", late, "ms", the_first=early)

    def scale(self):
        texts = [document["text"] for document in self.texts]
        with Extractor(self.model) as extractor:
            short, long = (
                seconds(extractor.extract, "\n\n".join(own)) for own in (texts[::10], texts)
            )
        show("a document ten times as long", long, "s", the_short=short)
        small, large = self.command(self.texts[:150]), self.command(self.texts[:150] * 10)
        show("a file ten times as large", large[0], "s", the_small=small[0])
        show("  its memory", large[1], "MB", the_small=small[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"default: {' '.join(MEASURES)}")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--student", type=Path, nargs=2, metavar=("TEACHER", "STUDENT"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options, Path(scratch))
        for name in options.measures or MEASURES:
            gc.freeze()  # Or our collections would walk the baselines' torch and the data sets.
            getattr(benchmark, name)()


if __name__ == "__main__":
    main()
