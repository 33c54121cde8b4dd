"""Encoding rules, and the two files in which a bundle keeps its own."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from relground.errors import BundleError
from relground.model.bundle import RULE_VECTORS, RULES, Bundle
from relground.model.session import Model
from relground.rules.index import EncodedRule
from relground.rules.rule import Rule
from relground.rules.soft import Floats


def encode_rules(model: Model, rules: Sequence[Rule], bundled: bool = False) -> list[Floats]:
    """For each rule, its `EncodedRule.encoding` in row 0, and that of its reverse in row 1."""
    readings = model.read_both_ways([rule.parsed.as_sentence() for rule in rules])
    if size := model.own_matcher:
        # A classifier's own matcher knows the bundle's rules, and the borrowed one takes new ones.
        for reading in readings:
            reading.vectors[:, slice(-size) if bundled else slice(-size, None)] = 0
    return [np.column_stack([reading.vectors, reading.denial]) for reading in readings]


def pack_rules(model: Model, rules: Mapping[Rule, bool]) -> dict[str, bytes]:
    """A bundle's two rule files, from its rules and whether each one acts."""
    lines = (json.dumps(asdict(rule) | {"acts": acts}) + "\n" for rule, acts in rules.items())
    encodings = encode_rules(model, list(rules), bundled=True)
    vectors = (both[0].astype("<f4").tobytes() for both in encodings)
    return {RULES: "".join(lines).encode(), RULE_VECTORS: b"".join(vectors)}


def unpack_rules(bundle: Bundle) -> list[EncodedRule]:
    try:
        rows = [json.loads(line) for line in bundle.files[RULES].splitlines()]
        vectors = np.frombuffer(bundle.files[RULE_VECTORS], "<f4").reshape(len(rows), -1)
        acting = [row.pop("acts") for row in rows]
        rules = [Rule(**row | {"suppresses": tuple(row["suppresses"])}) for row in rows]
    except (ValueError, KeyError, TypeError) as error:
        raise BundleError(f"the bundle's {RULES} is damaged ({error}); train it again") from error
    return [
        EncodedRule(rule, vector, from_user=False, acts=acts)
        for rule, vector, acts in zip(rules, vectors, acting, strict=True)
    ]


def as_bytes(rules: Sequence[Rule], encodings: Sequence[Floats]) -> dict[str, bytes]:
    return {r.key: own.astype("<f4").tobytes() for r, own in zip(rules, encodings, strict=True)}
