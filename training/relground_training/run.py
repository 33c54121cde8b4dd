"""What all training runs share: from files to a task, and from a trained network to a bundle."""

import time
from collections.abc import Mapping
from pathlib import Path

from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.model.bundle import REPORT, Bundle, Calibration
from relground.rules.rule import Rule
from relground.schema import NO_RELATION
from relground.training_options import RunOptions
from relground_training import relations
from relground_training.calibrate import best_threshold
from relground_training.course import Checkpoint, Method, run_course
from relground_training.encoders.pair_head import PairHead
from relground_training.encoders.recurrent import RecurrentHead
from relground_training.export import (
    check_destination,
    make_bundle,
    revised,
    write_bundle,
)
from relground_training.graphs import rebuild_network
from relground_training.inputs import Inputs
from relground_training.keeping import Keeper
from relground_training.lessons import Lessons
from relground_training.loop import best_device, say, seed_everything
from relground_training.report import Curves, Judged, report
from relground_training.start import names_a_bundle, starting_bundle, starting_network
from relground_training.task import Task, ground, ground_labelled
from relground_training.tuning import tuned

# With no dev set. Smoothed labels keep scores low, and a half would drop many right answers.
THRESHOLD = 0.4
_PAIRS_IN_A_REPORT = 1000


class Run:
    def __init__(self, options: RunOptions, labeled: Path | None = None) -> None:
        """Reads and checks every file before any long work."""
        self._options, self._started = options, time.monotonic()
        check_destination(options.out)
        self._inputs = Inputs(options, labeled)
        self._start = start = starting_bundle(options)
        self._rng = seed_everything(options.seed)
        self._main = rebuild_network(start).to(best_device())
        self.network = starting_network(options, start, self._main, self._inputs)
        # Only the starting network itself can go on being the tagger and the matcher.
        self._borrows = bool(
            self.network.masked or start.manifest.classifier or not names_a_bundle(options.encoder)
        )
        if not self._borrows and isinstance(self.network.head, PairHead):
            self.network.head.fork()
        self._checkpoint = Checkpoint.beside(options.out, self._inputs.fingerprint(start.label))
        self.task = self._read_task()

    def _read_task(self) -> Task:
        inputs, names, start = self._inputs, self._inputs.names, self._start
        say("Reading the corpus")
        longest = min(start.manifest.longest, self.network.encoder.longest)
        within_reach = revised(start, longest=longest, window=min(start.manifest.window, longest))
        with Extractor(within_reach).with_terms(self._options.terms) as extractor:
            extractor.rules.add(inputs.posted, force=True)
            labelled = ground_labelled(extractor, inputs.labelled, names)
            self._dev_pairs = ground_labelled(extractor, inputs.dev, names)
            pairs, count = ground(extractor, inputs.corpus, names, self._rng)
        if not pairs:
            remedy = "store term lists for entities that the tagger does not know"
            raise InvalidInput(f"no sentence holds two entities; {remedy}", str(inputs.corpus.path))
        matched = sum(pair.matched is not None for pair in pairs)
        self._how = {"seed": self._options.seed, "pairs": count, "matched": matched}
        say(f"Learning from {len(pairs)} of its {count} pairs")
        if inputs.rules:
            say(f"{len(inputs.rules)} rules match {matched} of them exactly")
        self._mined = relations.mined_rules(labelled, names, inputs.rules)
        if not inputs.rules and not self._mined:
            message = (
                "no labelled pair is near enough to give a pattern; label pairs of one sentence"
            )
            raise InvalidInput(message, str(inputs.labelled.path))
        return relations.task_of(self._main, names, inputs.rules, self._mined, pairs, labelled)

    def steps(self, default: int) -> int:
        """A recurrent network starts from nothing, so it takes twice as many."""
        return self._options.steps or default * (1 + isinstance(self.network.head, RecurrentHead))

    def lessons(self, steps: int) -> Lessons:
        keeper = None if self._borrows else Keeper(self._main, self.task, steps, self._rng)
        return Lessons(self.network, self.task, keeper, self._rng)

    def train(self, method: Method) -> None:
        judge = self._dev_f1 if self._dev_pairs else None
        self._curves = Curves(*run_course(method, self.network, self._rng, judge, self._checkpoint))

    def _dev_f1(self) -> float:
        """The classifier's, at its best threshold."""
        items = [pair.item.first_pair() for pair in self._dev_pairs]
        best = self.network.predict(items).odds.max(1)
        scores = (best.values / 2).sigmoid().tolist()  # Halved, to spread them over the grid.
        right = [n == p.label for n, p in zip(best.indices.tolist(), self._dev_pairs, strict=True)]
        positives = sum(pair.label != len(self._inputs.names) for pair in self._dev_pairs)
        threshold = best_threshold(scores, right, positives)
        kept = [one for score, one in zip(scores, right, strict=True) if score >= threshold]
        return 2 * sum(kept) / (len(kept) + positives)

    def finish(self, how: Mapping[str, object]) -> None:
        """Export, tune, report and write."""
        options, start = self._options, self._start
        say("Exporting, and checking ONNX against torch")
        rules = dict.fromkeys(self._mined, False) | dict.fromkeys(self._inputs.rules, True)
        training = {**how, **self._how, "steps": len(self._curves.losses)}
        from_bundle = names_a_bundle(options.encoder)
        training["start"] = start.label if from_bundle else Path(str(options.encoder)).name
        bundle = revised(
            self._exported(rules),
            training=training,
            threshold=THRESHOLD,
            calibration=Calibration(matcher=start.manifest.calibration.matcher),
        )
        if self._inputs.dev.instances:
            bundle = tuned(bundle, rules, self._inputs.dev.instances, options.terms)
            manifest = bundle.manifest
            say(f"Threshold {manifest.threshold}, dev F1 {manifest.scores['dev']['f1']:.3f}")
        page = report(
            bundle, self._curves, self._judged(), options.terms, time.monotonic() - self._started
        )
        write_bundle(bundle, options.out, page)
        self._checkpoint.path.unlink(missing_ok=True)
        say(f"Wrote {options.out}, with a report in {options.out / REPORT}")

    def _exported(self, rules: Mapping[Rule, bool]) -> Bundle:
        options = self._options
        items = [pair.item for pair in self.task.corpus]
        sample = self._rng.sample(items, len(items))
        parts = self.network, options.out.resolve().name, self.task.relations, rules
        lender = self._start if self._borrows else None
        return make_bundle(*parts, options.precision, sample, lender)

    def _judged(self) -> Judged:
        """The best pairs at hand to score the model on."""
        if self._inputs.dev.instances:
            return Judged(
                self._inputs.dev.instances, "the dev set, which also chose the threshold", None
            )
        if self._inputs.labelled.instances:
            pairs, what = self._inputs.labelled.instances, "labelled pairs that it was trained on"
        else:
            names = [*self._inputs.names, NO_RELATION]
            matched = ((p, names[p.matched]) for p in self.task.corpus if p.matched is not None)
            pairs = [pair.as_instance(relation) for pair, relation in matched]
            what = "pairs that the rules match, with the rules' labels"
        what = f"{what}. These figures flatter it: give --dev for true ones"
        sample = self._rng.sample(pairs, min(len(pairs), _PAIRS_IN_A_REPORT))
        return Judged(sample, what, "classifier")
