"""`relground distill`: from a bundle and a corpus to a smaller bundle."""

import hashlib
import random
from collections.abc import Sequence
from typing import Any

from relground.errors import InvalidInput
from relground.extractor import Extractor
from relground.formats.corpus import read_corpus
from relground.model.bundle import Bundle, bundle_folder
from relground.model.items import Item
from relground.model.session import Model
from relground.rule_vectors import unpack_rules
from relground.training_options import DistillOptions
from relground_training import variations
from relground_training.course import Checkpoint, run_course, shares_of
from relground_training.distill.material import corpus_items, read, readings, variation
from relground_training.distill.student import student_of
from relground_training.export import (
    check_destination,
    labels_of,
    make_bundle,
    revised,
    write_bundle,
)
from relground_training.graphs import rebuild_network
from relground_training.keeping import general_items, imitation_loss
from relground_training.loop import Optimiser, best_device, say, seed_everything
from relground_training.network import Network, Outputs

RATES = 6e-4, 1.5e-3  # Of the encoder and the heads.
WIDTH, STEPS, ROUNDS = 256, 2500, 5
BATCH = 16, 12, 12  # Of the corpus's sentences, their variations, and general ones.
GENERAL, FEWEST_VARIATIONS = 6000, 4000
HELD_OUT, MOST_HELD_OUT = 20, 500  # One sentence in so many measures the student.


class Imitation:
    """`groups` holds, for each part of a batch, items with the teacher's outputs."""

    def __init__(
        self,
        student: Network,
        groups: Sequence[Sequence[tuple[Item, Outputs]]],
        steps: int,
        rng: random.Random,
    ) -> None:
        self._student, self._groups, self._rng = student, groups, rng
        self._optimiser = Optimiser(student.rates(*RATES), steps)
        self.rounds = shares_of(steps, ROUNDS)
        self.parts: dict[str, Any] = {"network": student, "optimiser": self._optimiser}

    def begin(self, number: int) -> None:
        """Rounds differ in nothing; they are where it can resume."""

    def step(self) -> float:
        sized = zip(self._groups, BATCH, strict=True)
        items, taught = zip(
            *(x for own, k in sized for x in self._rng.choices(own, k=k)), strict=True
        )
        ours = self._student.forward(items)
        theirs = Outputs(*(part.to(self._student.device) for part in Outputs.joined(taught)))
        loss = imitation_loss(ours, theirs)
        self._optimiser.step(loss)
        return loss.item()


def distill(options: DistillOptions) -> None:
    check_destination(options.out)
    out = options.out.resolve()
    if bundle_folder(options.model).resolve() == out:
        raise InvalidInput("the student would replace its teacher; give another folder", "--out")
    corpus, bundle = read_corpus(options.corpus), Bundle.open(options.model)
    manifest, rng, steps = bundle.manifest, seed_everything(options.seed), options.steps or STEPS
    rules = {entry.rule: entry.acts for entry in unpack_rules(bundle)}
    main = rebuild_network(bundle).to(best_device())
    sizes = options.layers, options.width or min(WIDTH, main.encoder.width)
    student = student_of(main, *sizes, len(manifest.relations), manifest.exclusive)

    say("Reading the corpus")
    with Extractor(bundle).with_terms(options.terms) as teacher:
        own, count = corpus_items(teacher, corpus, rng)
    if not own:
        remedy = "store term lists for entities that the tagger does not know"
        raise InvalidInput(f"no sentence holds two entities; {remedy}", str(options.corpus))
    rng.shuffle(own)
    held_out = [own.pop().first_pair() for _ in range(min(len(own) // HELD_OUT, MOST_HELD_OUT))]
    say(f"Learning from {len(own)} of its {count} sentences with pairs")
    wanted = min(max(len(own), FEWEST_VARIATIONS), BATCH[1] * steps)
    varied = [variation(rng.choice(own), rng.choice(own), rng) for _ in range(wanted)]
    general = [item for item in general_items(min(GENERAL, BATCH[2] * steps), rng) if item.pairs]
    general += [variations.as_sentence(rule.parsed) for rule in rules]
    taught = iter(readings(teacher.model, [*own, *varied, *general]))
    groups = [[(item, next(taught)) for item in items] for items in (own, varied, general)]

    fingerprint = hashlib.sha256(repr([options, bundle.label, own]).encode()).hexdigest()
    checkpoint = Checkpoint.beside(out, fingerprint)
    run_course(Imitation(student, groups, steps, rng), student, rng, None, checkpoint)

    say("Exporting, and checking ONNX against torch")
    small = make_bundle(
        student, out.name, manifest.relations, rules, options.precision, own + general
    )
    scores = dict(small.manifest.scores)
    if held_out:
        ours, theirs = (
            labels_of(Outputs.joined(read(model, held_out)).odds.numpy())
            for model in (Model(small), teacher.model)
        )
        share = scores["label_agreement_with_teacher"] = round(float((ours == theirs).mean()), 4)
        say(f"It gives the teacher's label on {share:.1%} of {len(held_out)} held-out pairs")
    how = {"method": "distill", "teacher": bundle.label, "seed": options.seed, "steps": steps}
    # It imitates the teacher's scores, but no labels have shown that they are still calibrated.
    kept: dict[str, Any] = {"threshold": manifest.threshold, "calibration": manifest.calibration}
    write_bundle(revised(small, training=how, scores=scores, **kept), out)
    checkpoint.path.unlink(missing_ok=True)
    say(f"Wrote {options.out}")
