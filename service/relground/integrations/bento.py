"""A Bento: the service with its code and a bundle, for BentoML's own commands."""

import os
import shutil
import tempfile
from importlib.metadata import requires
from pathlib import Path

import relground
from relground.errors import InvalidInput
from relground.formats.files import make_folder
from relground.model.bundle import Bundle

_SERVICE = '''"""relground's service on the bundle beside this file."""

import os
from pathlib import Path

os.environ["RELGROUND_MODEL"] = str(Path(__file__).parent / "bundle")
# BentoML chooses the address, so the service must assume that it is on a network.
os.environ["RELGROUND_HOST"] = "0.0.0.0"

from relground.http.service import Relground  # noqa: E402, F401
'''


def export_bento(bundle: Bundle, out: Path) -> None:
    """`out` becomes the Bento's folder or, if it ends in .bento, its archive."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InvalidInput(f"{out} exists; give a new name", "--out")
    make_folder(parent := out.absolute().parent)
    with tempfile.TemporaryDirectory(prefix=".relground-", dir=parent) as name:
        source = Path(name) / "source"
        bundle.write(source / "bundle")
        code, skipped = Path(relground.__file__).parent, shutil.ignore_patterns("__pycache__")
        shutil.copytree(code, source / "relground", ignore=skipped)
        (source / "service.py").write_text(_SERVICE)
        # Its own home, so that the user's store of Bentos stays as it is.
        os.environ |= {"BENTOML_DO_NOT_TRACK": "true", "BENTOML_HOME": str(Path(name) / "home")}
        import bentoml
        from bentoml._internal.bento.build_config import BentoEnvSchema

        needed = [line for line in requires("relground") or () if "extra ==" not in line]
        bento = bentoml.build(
            "service:Relground",
            build_ctx=str(source),
            labels={"model": bundle.label.rpartition("@")[2]},
            python={"packages": needed, "lock_packages": False},
            envs=[BentoEnvSchema("BENTOML_DO_NOT_TRACK", "true")],
        )
        if out.suffix == ".bento":
            Path(bento.export(str(Path(name) / "archive.bento"))).replace(out)
        else:
            Path(bento.path).replace(out)
