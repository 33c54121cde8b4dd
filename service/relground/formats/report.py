"""Facts as one HTML page that loads nothing."""

from collections import Counter
from collections.abc import Iterable
from html import escape
from typing import TextIO

from relground.formats.facts import Evidence, Fact, Node

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>relground: facts</title>
<style>
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }
body { display: flex; flex-direction: column; max-width: 80rem; margin: auto; padding: 1rem; }
h1, #summary { order: -1; margin: .3rem 0; }
table { border-collapse: collapse; }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-top: 1px solid #8884; }
p { margin: 0 0 .3rem; overflow-wrap: anywhere; }
small { display: block; opacity: .7; }
mark { color: inherit; border-radius: 3px; padding: 0 2px; background: #e8912d44; }
mark.subject { background: #3b82f644; }
</style>
<h1>Facts</h1>
<table><tr><th>Subject<th>Relation<th>Object<th>Score<th>Count<th>Evidence
"""


def write_report(facts: Iterable[Fact], out: TextIO) -> None:
    """The summary is written last, so that no fact is held back, and shown first."""
    out.write(_HEAD)
    counts = Counter[str]()
    for one in facts:
        counts[one.relation] += 1
        out.write(
            f"<tr><td>{_node(one.subject)}<td>{escape(one.relation)}<td>{_node(one.object)}"
            f"<td>{one.score:.2f}<td>{one.count}<td>{''.join(map(_evidence, one.evidence))}\n"
        )
    shares = ", ".join(f"{escape(name)} {count:,}" for name, count in counts.most_common())
    summary = f"{counts.total():,} in all: {shares}" if counts else "None was found."
    out.write(f'</table><p id="summary">{summary}</p></html>\n')


def _node(node: Node) -> str:
    return f"{escape(node.text)}<small>{escape(node.type or '')}</small>"


def _evidence(own: Evidence) -> str:
    marked, done = "", 0
    for role in sorted(("subject", "object"), key=lambda role: getattr(own, role).start):
        start, end = getattr(own, role).start, getattr(own, role).end
        marked += escape(own.sentence[done:start])
        marked += f'<mark class="{role}">{escape(own.sentence[start:end])}</mark>'
        done = end
    note = " · ".join(str(part) for part in (own.source, own.id, own.rule) if part is not None)
    return f"<p>{marked}{escape(own.sentence[done:])}<small>{escape(note)}</small></p>"
