"""Annotated documents: one conversion to entity pairs, and an adaptor for each tool's export."""

import re
import reprlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import accumulate, combinations, permutations
from typing import Any, NamedTuple

from relprobe.data import columns, limits
from relprobe.data.example import Example, Span
from relprobe.data.records import assemble, to_label
from relprobe.data.text import from_characters, inside_word, sentence_starts, squeezed
from relprobe.errors import RelprobeError


class Mention(NamedTuple):
    """An entity at one place in a document."""

    parts: tuple[Span, ...]
    """End-exclusive. Only a discontinuous entity has several."""
    type: str | None
    quote: str | None = None
    """Its text, where the export repeats it."""


class Document(NamedTuple):
    content: str | list[str]
    """Text, where positions count characters, or words."""
    entities: dict[Hashable, Mention]
    relations: Sequence[tuple[Hashable, Hashable, Any]] | None
    """Head, tail and label. None if relations were not annotated."""
    starts: tuple[int, ...] = (0,)
    """The first word of each sentence, where `content` is words."""


def pairs(document: Document, negative: str, both_orders: bool = False) -> Iterator[Example]:
    """An example for each relation, and one labelled `negative` for each other pair in a sentence.

    An example holds the sentences from its first entity to its last. An empty `negative` leaves
    the other pairs out. They have the earlier entity as their head, unless `both_orders` asks for
    every ordered pair that is no relation. Where relations were not annotated, each comes in both.
    """
    content, spans = _located(document)
    types = {spans[key]: str(mention.type or "") for key, mention in document.entities.items()}
    starts = sentence_starts(content, types) if isinstance(content, str) else document.starts
    rows: set[tuple[Span, Span, str]] = set()
    for head, tail, label in document.relations or []:
        for key in (head, tail):
            if not isinstance(key, Hashable) or key not in spans:
                raise RelprobeError(f"a relation names the entity {key!r}, which is not annotated")
        rows.add((spans[head], spans[tail], to_label("" if label is None else label)))
    related = {row[:2] for row in rows}
    if not both_orders:
        related |= {pair[::-1] for pair in related}
    sentences: defaultdict[int, list[Span]] = defaultdict(list)
    for span in sorted(types):
        sentences[bisect_right(starts, span[0])].append(span)
    for entities in sentences.values():
        if document.relations is None or negative:
            limits.check_entities(len(entities))
        if document.relations is None:
            rows.update((*pair, "") for pair in permutations(entities, 2))
        elif negative:
            every = (permutations if both_orders else combinations)(entities, 2)
            rows.update((*pair, negative) for pair in every if pair not in related)
    edges = (*starts, len(content))
    for head, tail, label in sorted(rows):
        first = edges[bisect_right(starts, min(head[0], tail[0])) - 1]
        last = edges[bisect_right(starts, max(head[1], tail[1]) - 1)]
        words, moved = content[first:last], [(a - first, b - first) for a, b in (head, tail)]
        limits.check_length(words if isinstance(words, str) else " ".join(words))
        if isinstance(words, str):
            words, moved = from_characters(words, moved)
        yield assemble(words, moved, label, (types[head], types[tail]))


def _located(document: Document) -> tuple[str | list[str], dict[Hashable, Span]]:
    """The content and each entity's span, by the first way of counting that fits every entity."""
    faults = []
    for content, index in _countings(document.content):
        spans = {}
        for key, mention in document.entities.items():
            parts = [(index(start), index(end)) for start, end in mention.parts]
            if fault := _misfit(content, parts, mention.quote):
                start, end = mention.parts[0]
                faults.append(f"the entity {key!r} at [{start}, {end}) {fault}")
                break
            spans[key] = min(start for start, _ in parts), max(end for _, end in parts)
        else:
            return content, spans
    raise RelprobeError(faults[0])


def _countings(content: str | list[str]) -> Iterator[tuple[str | list[str], Callable[[int], int]]]:
    """The ways in which tools count: each a content, and a function from offset to index in it."""
    yield content, int
    if isinstance(content, str):
        yield content.replace("\r\n", "\n"), int
        # JavaScript counts an emoji as two.
        units = accumulate((1 + (c > "\uffff") for c in content), initial=0)
        index = {unit: i for i, unit in enumerate(units)}
        yield content, lambda offset: index.get(offset, -1)


def _misfit(content: str | list[str], parts: list[Span], quote: str | None) -> str:
    if not all(0 <= start < end <= len(content) for start, end in parts):
        unit = "characters" if isinstance(content, str) else "words"
        return f"is empty or out of range: the document has {len(content)} {unit}"
    if isinstance(content, str):
        covered = " ".join(content[start:end] for start, end in parts)
        if quote and squeezed(quote) != squeezed(covered):
            return f"is quoted as {reprlib.repr(quote)}, but covers {reprlib.repr(covered)}"
        if not quote and any(inside_word(content, edge) for part in parts for edge in part):
            return f"cuts a word, leaving {reprlib.repr(covered)}"
    return ""


def _mention(start: Any, end: Any, kind: Any, quote: Any = None) -> Mention:
    first, last = columns.whole_number(start), columns.whole_number(end)
    if first is None or last is None:
        raise RelprobeError(f"an entity's position must be two whole numbers, not {[start, end]}")
    return Mention(((first, last),), kind, quote and str(quote))


def _words(words: Any) -> list[str]:
    if not isinstance(words, list) or not set(map(type, words)) <= {str}:
        raise RelprobeError(f"the tokens must be a list of strings, not {reprlib.repr(words)}")
    return words


def _text(text: Any) -> str:
    if not isinstance(text, str):
        raise RelprobeError(f"the document must be text, not {reprlib.repr(text)}")
    return text


def _label_studio(task: dict[str, Any]) -> Document | None:
    annotations = task["annotations" if "annotations" in task else "completions"]
    done = [annotation for annotation in annotations if not annotation.get("was_cancelled")]
    chosen = [a for a in done if a.get("ground_truth")] or done
    versions = [_label_studio_result(task["data"], annotation["result"]) for annotation in chosen]
    if len(versions) > 1 and len({tuple(pairs(version, "-")) for version in versions}) > 1:
        raise RelprobeError(
            f"the task's {len(versions)} annotations differ: keep one, or mark it as ground truth"
        )
    return versions[0] if versions else None


def _label_studio_result(data: dict[str, Any], result: list[dict[str, Any]]) -> Document:
    entities: dict[Hashable, Mention] = {}
    relations: list[tuple[Hashable, Hashable, Any]] = []
    texts = [value for value in data.values() if isinstance(value, str)]
    text = texts[0] if len(texts) == 1 else columns.fields(data).get("text")
    for item in result:
        if item["type"] == "labels":
            value = item["value"]
            kind, text = next(iter(value["labels"]), ""), data.get(item.get("to_name", ""), text)
            quote = value.get("text", "").replace("\\n", "\n")  # it escapes line breaks twice
            entities[item["id"]] = _mention(value["start"], value["end"], kind, quote)
        elif item["type"] == "relation":
            link = item["from_id"], item["to_id"]
            directions = {"right": [link], "left": [link[::-1]], "bi": [link, link[::-1]]}
            for head, tail in directions[item.get("direction", "right")]:
                relations += [(head, tail, label) for label in item.get("labels") or [""]]
    if text is None:
        raise RelprobeError(f"cannot tell which of {list(data)} is the text: call it 'text'")
    return Document(_text(text), entities, relations)


def _doccano(record: dict[str, Any]) -> Document:
    entities = {
        e["id"]: _mention(e["start_offset"], e["end_offset"], e.get("label"))
        for e in record["entities"]
    }
    relations = [(r["from_id"], r["to_id"], r["type"]) for r in record.get("relations", [])]
    return Document(_text(record["text"]), entities, relations if "relations" in record else None)


def _prodigy(task: dict[str, Any]) -> Document | None:
    if task.get("answer", "accept") != "accept":
        return None
    entities: dict[Hashable, Mention] = {}

    def add(span: dict[str, Any]) -> Hashable:
        tokens = task.get("tokens", [])[span.get("token_start", 0) : span.get("token_end", -1) + 1]
        quote = span.get("text") or " ".join(token["text"] for token in tokens)
        mention = _mention(span["start"], span["end"], span.get("label"), quote)
        entities.setdefault(mention.parts[0], mention)
        return mention.parts[0]

    for span in task.get("spans") or []:
        add(span)
    links = task.get("relations", [])
    relations = [(add(r["head_span"]), add(r["child_span"]), r["label"]) for r in links]
    return Document(_text(task["text"]), entities, relations if "relations" in task else None)


def _spert(record: dict[str, Any]) -> Document:
    entities: dict[Hashable, Mention] = {
        i: _mention(e["start"], e["end"], e.get("type")) for i, e in enumerate(record["entities"])
    }
    number = columns.whole_number
    links = record.get("relations", [])
    relations = [(number(r["head"]), number(r["tail"]), r["type"]) for r in links]
    return Document(
        _words(record["tokens"]), entities, relations if "relations" in record else None
    )


def _dygie(record: dict[str, Any]) -> Document:
    """Positions count the words of the whole document, and ends are inclusive."""
    sentences = [_words(sentence) for sentence in record["sentences"]]
    entities: dict[Hashable, Mention] = {}

    def add(start: int, last: int, kind: str = "") -> Hashable:
        entities.setdefault((start, last), _mention(start, last + 1, kind))
        return start, last

    starts = tuple(accumulate(map(len, sentences), initial=0))
    for number, found in enumerate(record.get("ner", [])):
        for entity in found:
            if not starts[number] <= entity[0] < starts[number + 1]:
                raise RelprobeError(
                    f"the entity {entity} is not in its sentence, words {starts[number]} to "
                    f"{starts[number + 1] - 1}: positions count from the start of the document"
                )
            add(*entity[:3])
    links = (link for found in record.get("relations", []) for link in found)
    relations = [(add(*link[:2]), add(*link[2:4]), link[4]) for link in links]
    words = [word for sentence in sentences for word in sentence]
    return Document(words, entities, relations if "relations" in record else None, starts[:-1])


_ADAPTORS: dict[str, Callable[[dict[str, Any]], Document | None]] = {
    "Label Studio": _label_studio,
    "doccano": _doccano,
    "Prodigy": _prodigy,
    "SpERT": _spert,
    "DyGIE": _dygie,
}
_KEYS = frozenset(("annotations", "completions", "entities", "spans", "relations", "ner"))


def tool(record: Any) -> str | None:
    """The tool whose export `record` is, or None if it is not a document."""
    if not isinstance(record, dict) or _KEYS.isdisjoint(record):
        return None
    if "annotations" in record or "completions" in record:
        return "Label Studio" if isinstance(record.get("data"), dict) else None
    row = columns.fields(record)
    if row.keys() & {"head", "head_start"} or row.get("label", []) != []:
        return None
    if "sentences" in record:
        return "DyGIE"
    if "entities" in record:
        return "SpERT" if "tokens" in record else "doccano"
    return "Prodigy" if "text" in record and "ner" not in record else None


def adapt(record: dict[str, Any], name: str) -> Document | None:
    """The document in a record of the tool `name`, or None if its annotator passed over it."""
    try:
        return _ADAPTORS[name](record)
    except KeyError as error:
        raise RelprobeError(f"this looks like {name}'s layout, but {error} is missing") from None
    except (TypeError, AttributeError, IndexError):
        raise RelprobeError(
            f"this looks like {name}'s layout, but an entity or relation has another shape"
        ) from None


_BRAT_ENTITY = re.compile(r"(T\S*)\s+(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)(?:\s+(.*))?")
_BRAT_RELATION = re.compile(r"R\S*\s+(\S+) (\S+):(\S+) (\S+):(\S+)")
_BRAT_EVENT = re.compile(r"(E\S*)\s+\S+:(\S+).*")
_BRAT_EQUIVALENCE = re.compile(r"\*\s+(\S+) (.+)")


def brat(text: str, annotations: str) -> Document:
    """The document in a BRAT `.txt` and `.ann` file. An event stands for its trigger."""
    entities: dict[Hashable, Mention] = {}
    links: list[tuple[str, str, str]] = []
    triggers = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", annotations)), 1):
        if match := _BRAT_ENTITY.fullmatch(line):
            edges = [int(edge) for edge in re.split("[ ;]", match[3])]
            mention = Mention(tuple(zip(edges[::2], edges[1::2], strict=True)), match[2], match[4])
            if entities.setdefault(match[1], mention) != mention:
                raise RelprobeError(f"line {number} defines {match[1]} a second time")
        elif match := _BRAT_RELATION.fullmatch(line):
            head, tail = (5, 3) if match[2].casefold() == "arg2" else (3, 5)
            links.append((match[head], match[tail], match[1]))
        elif match := _BRAT_EVENT.fullmatch(line):
            triggers[match[1]] = match[2]
        elif match := _BRAT_EQUIVALENCE.fullmatch(line):
            limits.check_entities(len(match[2].split()))
            links += [(a, b, match[1]) for a, b in permutations(match[2].split(), 2)]
        elif line and not re.match(r"[AMN]\d|#", line):  # attributes, normalisations and notes
            raise RelprobeError(f"line {number} is not a BRAT annotation: {line[:80]!r}")
    relations = [(triggers.get(a, a), triggers.get(b, b), label) for a, b, label in links]
    return Document(text, entities, relations)
