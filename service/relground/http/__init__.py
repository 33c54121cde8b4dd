"""The HTTP service."""

import os

# BentoML reports usage unless this is exactly "true" when it is imported.
os.environ["BENTOML_DO_NOT_TRACK"] = "true"
