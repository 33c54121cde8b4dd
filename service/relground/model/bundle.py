"""A bundle: a manifest, ONNX graphs, a tokenizer and rules. No code and no pickle."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from relground.errors import BundleError, field_path
from relground.model.pieces import SpecialTokens

FORMAT_VERSION = 2
_READABLE = range(1, FORMAT_VERSION + 1)

MANIFEST = "manifest.json"
ENCODER = "encoder.onnx"
PAIR_HEAD = "pairs.onnx"
TOKENIZER = "tokenizer.json"
RULES = "rules.jsonl"
RULE_VECTORS = "rules.f32"
REPORT = "report.html"  # Of the training run. Serving does not read it.
NETWORK = (ENCODER, PAIR_HEAD, TOKENIZER)
CLASSIFIER = "classifier-"  # Starts the names of a separate classifier's own three files.

# The shipped bundles. The first is served by default, and was shrunk from the second.
GENERAL, FULL = SHIPPED = "general", "full"

Precision = Literal["int8", "fp32"]


class Relation(BaseModel):
    """A relation of the classifier. An empty list of types admits every type."""

    name: str
    subject_types: list[str] = []
    object_types: list[str] = []
    symmetric: bool = False


class Calibration(BaseModel):
    """Weights of two logistic regressions that put classifier and matcher on one scale."""

    classifier: tuple[float, float] = (1.0, 0.0)  # log-odds, 1
    matcher: tuple[float, float, float, float] = (14.0, 1.0, 0.0, -7.0)  # `soft.features`, 1


class Classifier(BaseModel):
    """A classifier on an encoder of its own. The main network then only tags and matches."""

    encoder: dict[str, Any]
    special_tokens: SpecialTokens
    masked: bool  # It does not see the words of a pair's mentions.
    matcher_size: int  # Of its own matcher's vector, for the bundle's rules; 0 if it has none.


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    relations: list[Relation]
    exclusive: bool  # The classifier is one softmax, not a sigmoid for each relation.
    threshold: float = 0.5
    calibrated: bool = False
    calibration: Calibration = Calibration()
    precision: Precision
    window: int  # Word pieces read at a time.
    longest: int  # Word pieces that a window may grow to, to hold one given pair.
    special_tokens: SpecialTokens
    encoder: dict[str, Any]  # Its transformers configuration, from which training rebuilds it.
    classifier: Classifier | None = Field(None, exclude_if=lambda own: own is None)
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}
    checksums: dict[str, str] = {}

    @property
    def prefixes(self) -> list[str]:
        return ["", CLASSIFIER] if self.classifier else [""]

    @property
    def networks(self) -> list[str]:
        """The names of the files that hold graphs and tokenizers."""
        return [prefix + name for prefix in self.prefixes for name in NETWORK]

    @property
    def files(self) -> list[str]:
        return [*self.networks, RULES, RULE_VECTORS]


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def shipped_folder(name: str) -> Path:
    return Path(str(package_files("relground_models") / name))


def bundle_folder(model: Path | str | None) -> Path:
    """A shipped bundle's name stands for it, unless a folder of that name holds a bundle."""
    if model is None or (str(model) in SHIPPED and not Path(model, MANIFEST).exists()):
        return shipped_folder(str(model or GENERAL))
    return Path(model)


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def open(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle."""
        folder = bundle_folder(folder)
        manifest = _parse_manifest(_read(folder, MANIFEST), folder)
        files = {name: _read(folder, name) for name in manifest.files}
        for name, content in files.items():
            if checksum(content) != manifest.checksums.get(name):
                raise BundleError(
                    f"{folder / name} does not match its checksum in {MANIFEST}; "
                    "copy the bundle again, or train it again"
                )
        return cls(manifest, files)

    def write(self, folder: Path) -> None:
        """Into a folder that does not exist yet."""
        folder.mkdir(parents=True)
        manifest = self.manifest.model_dump_json(indent=1).encode() + b"\n"
        for name, content in (self.files | {MANIFEST: manifest}).items():
            (folder / name).write_bytes(content)

    @cached_property
    def weights_hash(self) -> str:
        """Changes whenever a rule's vector could."""
        sums = [self.manifest.checksums[name] for name in self.manifest.networks]
        return checksum("".join(sums).encode())

    @cached_property
    def label(self) -> str:
        """The name and a hash that changes whenever an answer could."""
        decisive = self.manifest.model_dump_json(exclude={"training", "scores"})
        return f"{self.manifest.name}@{checksum(decisive.encode())[:12]}"


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise BundleError(
            f"cannot read {folder / name} ({error.strerror}); "
            "give the whole folder that `relground train` wrote"
        ) from error


def _parse_manifest(content: bytes, folder: Path) -> Manifest:
    try:
        fields = json.loads(content)
        if isinstance(fields, dict) and fields.get("format_version") not in _READABLE:
            raise BundleError(
                f"{folder} has format version {fields.get('format_version')}, and this release "
                f"reads 1 to {FORMAT_VERSION}; upgrade relground"
            )
        return Manifest.model_validate(fields)
    except ValueError as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{field_path(first['loc'])}: {first['msg']}" if first else error
        raise BundleError(
            f"{folder / MANIFEST} is damaged ({cause}); copy the bundle again, or train it again"
        ) from error
