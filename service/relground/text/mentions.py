"""Finding a caller's mention in the text."""

from dataclasses import dataclass

from relground import limits
from relground.errors import InvalidInput, excerpt, within
from relground.schema import Instance, Mention
from relground.text.types import Typing, canonical_type
from relground.text.words import Span, Words, folded_words


@dataclass(frozen=True, slots=True)
class Argument:
    """A mention that has been found in its text."""

    characters: Span
    words: Span
    typing: Typing


def locate(words: Words, mention: Mention) -> Argument:
    text = words.text
    if mention.start is not None and mention.end is not None:
        span = Span(mention.start, mention.end)
        if not 0 <= span.start < span.end <= len(text):
            raise InvalidInput(
                f"start {span.start} and end {span.end} are not a span of a text of {len(text)} "
                f"characters; give 0 <= start < end <= {len(text)}, counted in code points"
            )
        if mention.text not in (None, found := text[span.start : span.end]):
            raise InvalidInput(
                f"the offsets point at {excerpt(found)}, not {excerpt(mention.text)}; "
                "count code points, with an exclusive end"
            )
    elif mention.text is not None and mention.start is None and mention.end is None:
        span = _only_occurrence(words, mention.text)
    else:
        raise InvalidInput('give both "start" and "end", or "text" alone')
    limits.refuse_past(limits.MENTION_CHARACTERS, span.end - span.start, "characters", "shorten it")
    covered = words.covering(span)
    if covered.start >= covered.end:
        raise InvalidInput(f"characters {span.start} to {span.end} hold no word; check the offsets")
    kind = canonical_type(mention.type)
    return Argument(span, covered, Typing.certain([kind]) if kind else Typing())


def locate_pair(words: Words, instance: Instance) -> tuple[Argument, Argument]:
    with within("subject"):
        subject = locate(words, instance.subject)
    with within("object"):
        object_ = locate(words, instance.object)
        if subject.characters.overlaps(object_.characters):
            raise InvalidInput(
                "characters {} to {} overlap the subject's {} to {}; ".format(
                    *object_.characters, *subject.characters
                )
                + "give two separate mentions"
            )
    return subject, object_


def _only_occurrence(words: Words, wanted: str) -> Span:
    found = [words.characters(span) for span in words.find(folded_words(wanted))]
    found = [span for span in found if words.text[span.start : span.end] == wanted] or found
    if not found:
        raise InvalidInput(
            f'{excerpt(wanted)} is not in the text as whole words; correct it, or give "start" '
            'and "end"'
        )
    if len(found) > 1:
        raise InvalidInput(
            f"{excerpt(wanted)} occurs {len(found)} times, first at {found[0].start} and "
            f'{found[1].start}; give "start" and "end" instead'
        )
    return found[0]
