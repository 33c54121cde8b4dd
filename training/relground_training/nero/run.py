"""`relground train nero`: from rules and a corpus to a bundle."""

from relground.errors import InvalidInput
from relground.training_options import NeroOptions
from relground_training.nero.fit import Nero
from relground_training.nero.losses import WEIGHTS
from relground_training.run import Run

FEWEST_STEPS, MOST_STEPS, PAIRS_PER_STEP = 160, 2000, 10


def train_nero(options: NeroOptions) -> None:
    losses = [name for name in WEIGHTS if name not in options.without]
    if not {"matched", "rules"} & {*losses}:
        raise InvalidInput("nothing is left to learn from; keep matched or rules", "--without")
    run = Run(options)
    pairs = len(run.task.corpus)
    steps = run.steps(min(MOST_STEPS, max(FEWEST_STEPS, pairs // PAIRS_PER_STEP)))
    run.train(Nero(run.lessons(steps), steps, losses))
    run.finish({"method": "nero", "losses": " ".join(losses)})
