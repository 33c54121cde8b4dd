"""A bundle: a manifest, two ONNX graphs, a tokenizer and rules. No code and no pickle."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from relground.errors import BundleError, field_path
from relground.model.pieces import SpecialTokens

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
ENCODER = "encoder.onnx"
PAIR_HEAD = "pairs.onnx"
TOKENIZER = "tokenizer.json"
RULES = "rules.jsonl"
RULE_VECTORS = "rules.f32"
FILES = (ENCODER, PAIR_HEAD, TOKENIZER, RULES, RULE_VECTORS)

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
    training: dict[str, Any] = {}
    scores: dict[str, Any] = {}
    checksums: dict[str, str] = {}


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def shipped_folder() -> Path:
    return Path(str(package_files("relground_models") / "general"))


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def open(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle; with no folder, the shipped one."""
        folder = shipped_folder() if folder is None else Path(folder)
        manifest = _parse_manifest(_read(folder, MANIFEST), folder)
        files = {name: _read(folder, name) for name in FILES}
        for name, content in files.items():
            if checksum(content) != manifest.checksums.get(name):
                raise BundleError(
                    f"{folder / name} does not match its checksum in {MANIFEST}; "
                    "copy the bundle again, or train it again"
                )
        return cls(manifest, files)

    @cached_property
    def weights_hash(self) -> str:
        """Changes whenever a rule's vector could."""
        sums = [self.manifest.checksums[name] for name in (ENCODER, PAIR_HEAD, TOKENIZER)]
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
        if isinstance(fields, dict) and fields.get("format_version") != FORMAT_VERSION:
            raise BundleError(
                f"{folder} has format version {fields.get('format_version')}, and this release "
                f"reads version {FORMAT_VERSION}; upgrade relground"
            )
        return Manifest.model_validate(fields)
    except ValueError as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{field_path(first['loc'])}: {first['msg']}" if first else error
        raise BundleError(
            f"{folder / MANIFEST} is damaged ({cause}); copy the bundle again, or train it again"
        ) from error
