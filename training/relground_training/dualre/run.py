"""`relground train dualre`: from a few labels and a corpus to a bundle."""

from collections.abc import Iterator

from relground.errors import InvalidInput
from relground.formats.files import check_writable, output
from relground.schema import NO_RELATION
from relground.training_options import DualReOptions
from relground_training.dualre.fit import DualRe, Promotions
from relground_training.loop import say
from relground_training.run import Run
from relground_training.task import Task

FEWEST_STEPS, MOST_STEPS = 200, 3000
STEPS_PER_LABEL, STEPS_PER_PAIR = 0.45, 0.2


def train_dualre(options: DualReOptions) -> None:
    if options.promoted:
        others = options.labeled, options.corpus, options.rules, options.dev, options.out
        check_writable(options.promoted, filter(None, others), "--promoted")
    run = Run(options, options.labeled)
    task = run.task
    # Serving rules these out, and in plain text they would be most of what is promoted.
    task.corpus = [pair for pair in task.corpus if any(map(pair.suits, task.relations))]
    if not task.corpus:
        remedy = "store term lists for those types, or give pairs"
        raise InvalidInput(f"no pair has the labelled pairs' types; {remedy}", str(options.corpus))
    pairs = 0 if options.method == "labels-only" else len(task.corpus)
    wanted = round(STEPS_PER_LABEL * len(task.labelled) + STEPS_PER_PAIR * pairs)
    steps = run.steps(min(MOST_STEPS, max(FEWEST_STEPS, wanted)))
    method = DualRe(run.lessons(steps), steps, options)
    run.train(method)
    promoted = int(method.promotions.round.count_nonzero())
    if options.promoted:
        with output(options.promoted, "--promoted") as file:
            file.writelines(_promoted_lines(task, method.promotions))
        say(f"Wrote {promoted} promoted pairs to {options.promoted}")
    how = {"method": "dualre", "setting": options.method, "prior": options.prior}
    run.finish(how | {"labelled": len(task.labelled), "promoted": promoted})


def _promoted_lines(task: Task, promotions: Promotions) -> Iterator[str]:
    """Labelled pairs that `--labeled` reads, least sure first."""
    names = [*(relation.name for relation in task.relations), NO_RELATION]
    for number in (promotions.predictor * promotions.partner).argsort(stable=True).tolist():
        if promotions.round[number]:
            instance = task.corpus[number].as_instance(names[promotions.label[number]])
            instance.promotion = {
                name: round(promotions.get_buffer(name)[number].item(), 3)
                for name in ("round", "predictor", "partner")
            }
            yield instance.model_dump_json(exclude_none=True) + "\n"
