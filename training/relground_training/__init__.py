"""Training and export. Needs the `train` extra."""

import os

# Both are read when transformers is imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
