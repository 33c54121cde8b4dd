"""What each training step sees: sentences from every source, and rules for their relations."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from relground.model.batching import by_length
from relground.model.items import Item
from relground.rules.pattern import Pattern
from relground.text.words import PLACEHOLDER, Span, split_words
from relground_training.general import datasets
from relground_training.general.labels import WRITTEN, read_toml, renamed
from relground_training.general.sentence import Pair, Sentence, Truth
from relground_training.general.teacher import tag_entities
from relground_training.general.templates import Names, Template, core_templates, open_relations

WORDS_PER_BATCH = 640
BATCHES_PER_STEP = 2
LABELS_PER_STEP = 44
ECHOES_PER_STEP = 14
PAIRS_PER_SENTENCE = 32

_LINKS = ("and", "and", ", and", ", and", ", while", "while", ", but", ";", ", whereas", ".")


@dataclass
class Source:
    share: float  # of the sentences
    weight: float  # of its negatives in the classifier's loss
    draw: Callable[[], Sentence]


@dataclass
class Step:
    sentences: list[Sentence]
    weights: list[float]
    pairs: list[list[Pair]]
    rules: list[Item]
    labels: list[str]  # of the rules
    # Any two spans of a sentence, and the rule cut from around them. These keep the matcher
    # sensitive to wordings that no labelled relation uses.
    echoes: list[tuple[int, Pair, Item]]


def written_patterns(data: Path) -> dict[str, list[Pattern]]:
    """Our rules, the patterns written for other properties, and ParaRel's, by label."""
    texts = [
        (rule["relation"], rule["pattern"]) for rule in datasets.records(WRITTEN / "rules.jsonl")
    ]
    texts += [(p, text) for p, own in read_toml(WRITTEN / "patterns.toml").items() for text in own]
    for row in datasets.records(data / "pararel" / "patterns.jsonl"):
        texts.append((row["pid"], row["pattern"].replace("[X]", " SUBJ ").replace("[Y]", " OBJ ")))
    patterns = defaultdict(list)
    for label, text in texts:
        name, reverse = renamed(label)
        pattern = Pattern.parse(text.rstrip(" ."))
        patterns[name].append(pattern.swapped() if reverse else pattern)
    return patterns


class Sampler:
    def __init__(self, data: Path, work: Path, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.names = names = Names(rng)
        gold = datasets.redocred_sentences(datasets.redocred_documents(data, "train"))
        people = datasets.fact_sentences(datasets.knowledgenet_facts(data, "train"))
        fewrel = datasets.fact_sentences(datasets.property_facts(data, "fewrel", "train"))
        tekgen = datasets.fact_sentences(datasets.property_facts(data, "tekgen", "train"))
        tag_entities(gold, people + fewrel + tekgen, work / "entities.json")
        for sentences, exhaustive in ((people, True), (fewrel + tekgen, False)):
            for sentence in sentences:
                datasets.add_wrong_pairs(sentence, exhaustive)
        names.learn(gold)
        core = core_templates()
        relations = list(open_relations("train"))

        def open_sentence() -> Sentence:
            kind = rng.choices(["sentences", "patterns", "denied", "near"], [58, 18, 12, 12])[0]
            return rng.choice(rng.choice(relations).templates[kind]).filled(names)

        clauses: dict[str, list[Template]] = defaultdict(list)
        for template in core + [t for r in relations for t in r.templates["patterns"][:4]]:
            if len(template.sentence.words) <= 12 and template.sentence.words[-1] not in ("?", '"'):
                facts = template.sentence.facts.values()
                for label in sorted(
                    {k for own in facts for k in own if own[k] is not Truth.UNSURE}
                ):
                    clauses[label].append(template)
        labels = sorted(clauses)
        often = [len(clauses[label]) for label in labels]

        def two_clauses() -> Sentence:
            """Half of them state one relation twice, where the crossed pairs tempt the most."""
            first, second = rng.choices(labels, often, k=2)
            chosen = first, rng.choice([first, second])
            one, other = (rng.choice(clauses[label]).filled(names) for label in chosen)
            return one.joined(split_words(rng.choice(_LINKS)), other)

        self.sources = [
            Source(16, 1.0, self._cycle(gold)),
            Source(11, 0.6, self._cycle(people)),
            Source(19, 0.5, self._cycle(fewrel)),
            Source(5, 0.3, self._cycle(tekgen)),
            Source(23, 1.0, lambda: rng.choice(core).filled(names)),
            Source(24, 0.3, open_sentence),
            Source(7, 0.7, two_clauses),
        ]
        self.patterns = written_patterns(data)
        self.patterns |= {r.label: [*map(Pattern.parse, r.patterns)] for r in relations}
        self.stating: dict[str, list[tuple[Sentence, Pair]]] = defaultdict(list)
        written = [t for r in relations for t in r.templates["sentences"]] + core
        for sentence in gold + people + fewrel + tekgen + [t.filled(names) for t in written]:
            for pair in sentence.facts:
                for label in sentence.labels(pair, Truth.STATED):
                    self.stating[label].append((sentence, pair))

    def _cycle(self, sentences: Sequence[Sentence]) -> Callable[[], Sentence]:
        def epochs() -> Iterator[Sentence]:
            while True:
                yield from self.rng.sample(sentences, len(sentences))

        return epochs().__next__

    def steps(self) -> Iterator[Step]:
        while True:
            sources = self.rng.choices(self.sources, [s.share for s in self.sources], k=3000)
            pool = [(self._varied(source.draw()), source.weight) for source in sources]
            batches = by_length([len(sentence.words) for sentence, _ in pool], WORDS_PER_BATCH)
            # Each step joins a short batch with a long one, and so mixes the sources.
            size = len(batches) // BATCHES_PER_STEP
            bands = [batches[n * size : (n + 1) * size] for n in range(BATCHES_PER_STEP)]
            for chosen in zip(*(self.rng.sample(band, size) for band in bands), strict=True):
                yield self._step([pool[index] for batch in chosen for index in batch])

    def _varied(self, sentence: Sentence) -> Sentence:
        """Other names, no names, or no capitals, so that the wording has to carry the fact."""
        rng, chance = self.rng, self.rng.random()
        stated = [pair for pair, facts in sentence.facts.items() if facts]
        if chance < 0.12 and stated:
            spans = [sentence.mentions[index] for index in rng.choice(stated)]
            blanks = {span: [PLACEHOLDER] for span in rng.sample(spans, rng.choice([1, 2, 2]))}
            sentence = replace(sentence.rewritten(blanks), entities=None)
        elif chance < 0.45 and sentence.entities:
            people = [span for span, kind in sentence.entities.items() if kind == "PERSON"]
            sentence = sentence.rewritten(
                {
                    span: split_words(self.names.draw("PERSON"))
                    for span in people
                    if not any(span.overlaps(m) and span != m for m in sentence.mentions)
                }
            )
        words = sentence.without_stop() if rng.random() < 0.1 else sentence.words
        if rng.random() < 0.1:
            words = [word.lower() for word in words]
        return replace(sentence, words=words)

    def _step(self, drawn: list[tuple[Sentence, float]]) -> Step:
        rng = self.rng
        step = Step([], [], [], [], [], [])
        present: dict[str, None] = {}
        echoing = set(rng.sample(range(len(drawn)), min(ECHOES_PER_STEP, len(drawn))))
        for number, (sentence, weight) in enumerate(drawn):
            sentence = replace(sentence, mentions=list(sentence.mentions))
            pairs = [*sentence.facts, *sentence.wrong]
            pairs = rng.sample(pairs, min(PAIRS_PER_SENTENCE, len(pairs)))
            for pair in pairs:
                facts = sentence.facts.get(pair, {})
                present |= dict.fromkeys(name for name in facts if facts[name] is not Truth.UNSURE)
                present |= dict.fromkeys(sorted(sentence.wrong.get(pair, ())))
            if number in echoing and (echo := self._echo(sentence)):
                step.echoes.append((number, echo, self._cut(sentence, echo)))
            step.sentences.append(sentence)
            step.weights.append(weight)
            step.pairs.append(pairs)
        for label in rng.sample(list(present), min(LABELS_PER_STEP, len(present))):
            rules = []
            if self.patterns.get(label):
                rules.append(Item.of_pair(*rng.choice(self.patterns[label]).as_sentence()))
            if self.stating[label] and (not rules or rng.random() < 0.4):
                rules.append(self._cut(*rng.choice(self.stating[label])))
            rules = [rule for rule in rules if len(rule.words) <= 24]
            step.rules += rules
            step.labels += [label] * len(rules)
        return step

    def _echo(self, sentence: Sentence) -> Pair | None:
        """Two nearby mentions or longer words, with something between them."""
        spans = [Span(at, at + 1) for at, word in enumerate(sentence.words) if len(word) > 4]
        spans = [s for s in spans if not any(map(s.overlaps, sentence.mentions))]
        spans += sentence.mentions * 2
        near = [(a, b) for a in spans for b in spans if 1 <= b.start - a.end <= 5]
        if not near:
            return None
        subject, object_ = self.rng.sample(self.rng.choice(near), 2)
        return sentence.mention(subject), sentence.mention(object_)

    def _cut(self, sentence: Sentence, pair: Pair) -> Item:
        """The rule that a user might cut from this sentence, or post it whole as an example."""
        subject, object_ = (sentence.mentions[index] for index in pair)
        both = subject.through(object_)
        close = (
            both.end - both.start - (subject.end - subject.start) - (object_.end - object_.start)
        )
        margins = [0, 0, 0, 1, 2, 4] if close > 2 else [1, 2, 3, 4]
        before, after = (99, 99) if self.rng.random() < 0.1 else self.rng.choices(margins, k=2)
        start = max(0, both.start - before)
        spans = [subject.shifted(-start), object_.shifted(-start)]
        part = Sentence([word.lower() for word in sentence.words[start : both.end + after]], spans)
        blanked = part.rewritten({span: [PLACEHOLDER] for span in spans})
        return Item.of_pair(blanked.words, *blanked.mentions)
