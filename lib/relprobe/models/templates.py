"""The input form of a classifier that was fine-tuned elsewhere, and encoding in that form."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from pydantic import ValidationError, model_validator

from relprobe.data.example import Example
from relprobe.errors import RelprobeError
from relprobe.models.encoding import NO_WORD, UNKNOWN, Encoding, Spacing, Tokenized, spaces, window
from relprobe.options import Options

Text = list[tuple[str, int]]
"""Consecutive strings, each with the position of the word that it is, or `NO_WORD`."""
FIELD = re.compile(r"\{(\w+)\}")
ENTITY_FIELDS = "name", "type", "type_words"
INPUT_FIELDS = "sentence", "head", "tail", "head_type", "tail_type"


class Template(Options):
    """How a classifier's own code writes a sentence and its entities for its tokenizer."""

    head: str = "{name}"
    """The head in the sentence. `{type}` is its type as the data spells it, and `{type_words}`
    the same in lower case, with spaces for underscores."""
    tail: str = "{name}"
    """The tail in the sentence."""
    text: str = "{sentence}"
    """The whole input. It can also hold `{head}`, `{tail}`, `{head_type}` and `{tail_type}`."""
    pair: str | None = None
    """The second text of a text pair, with the same fields."""
    spacing: Spacing = "running"
    """`running` joins the words as English text does; `words` puts a space between all, as
    `" ".join(tokens)` does."""

    @model_validator(mode="after")
    def _known_fields(self) -> Self:
        for key, allowed in (
            ("head", ENTITY_FIELDS),
            ("tail", ENTITY_FIELDS),
            ("text", INPUT_FIELDS),
            ("pair", INPUT_FIELDS),
        ):
            found = FIELD.findall(getattr(self, key) or "")
            if set(found) - set(allowed) or found.count("name") > 1:
                fields = ", ".join(f"{{{name}}}" for name in allowed)
                raise ValueError(f"{key} can hold {fields}, with no name twice")
        if "{sentence}" not in self.text + (self.pair or ""):
            raise ValueError("text or pair must hold {sentence}")
        return self

    @property
    def shows_entities(self) -> bool:
        around = set(FIELD.findall(self.text + (self.pair or "")))
        return {self.head, self.tail} != {"{name}"} or around != {"sentence"}


TEMPLATES = {
    "plain": Template(),
    "tags": Template(head="<e1>{name}</e1>", tail="<e2>{name}</e2>"),
    "brackets": Template(head="[E1] {name} [/E1]", tail="[E2] {name} [/E2]", spacing="words"),
    "typed-punctuation": Template(
        head="@ * {type_words} * {name} @", tail="# ^ {type_words} ^ {name} #", spacing="words"
    ),
    "typed-masks": Template(head="SUBJ-{type}", tail="OBJ-{type}", spacing="words"),
}
UNKNOWN_FORM = (
    "The data has entities, and this classifier does not tell how it was shown them in training. "
    "Set --template, or `model.template` in a parameter file: `tags` for <e1>name</e1>, `brackets` "
    "for [E1] name [/E1], `typed-punctuation` for @ * type * name @, `typed-masks` for SUBJ-TYPE, "
    '`plain` for no markers, or a form of your own, as on the page "Your own model".'
)


def template_of(given: str | Template | Mapping[str, Any]) -> Template:
    """A template from its name or its fields."""
    if isinstance(given, str):
        if given not in TEMPLATES:
            raise RelprobeError(
                f"There is no template {given!r}. There are {', '.join(TEMPLATES)}."
            )
        return TEMPLATES[given]
    try:
        return Template.model_validate(given)
    except ValidationError as error:
        [first, *_] = error.errors()
        raise RelprobeError(
            f"The template is wrong: {' '.join([*map(str, first['loc']), first['msg']])}."
        ) from None


def recognised(tokenizer: Any) -> Template | None:
    """The template that the tokenizer's added tokens prove, if they leave no doubt.

    They must be one set of markers or masks and nothing else, and spaces must not matter to the
    tokenizer, since it does not tell where they stood.
    """
    standard = tokenizer.special_tokens_map.values()
    added = [token for token in tokenizer.get_added_vocab() if token not in standard]
    found = None
    by_role = {token[1:-1].lower(): token for token in added if token[0] + token[-1] in "<> []"}
    for head, tail in ("e1", "e2"), ("subj", "obj"), ("head", "tail"):
        if len(added) == 4 and set(by_role) == {head, f"/{head}", tail, f"/{tail}"}:
            first, second = (f"{by_role[r]}{{name}}{by_role['/' + r]}" for r in (head, tail))
            found = Template(head=first, tail=second)
    masks = {re.sub(r"(?<=-)\w+", "{type}", token) for token in added}
    for form in "{}", "[{}]":
        head, tail = form.format("SUBJ-{type}"), form.format("OBJ-{type}")
        if masks == {head, tail}:
            found = Template(head=head, tail=tail)
    return found if found and ignores_spaces(tokenizer, added[0]) else None


def ignores_spaces(tokenizer: Any, marker: str = ".") -> bool:
    """Whether spaces around punctuation and this marker leave the pieces alone, as in BERT."""
    return tokenizer.encode(f"a, {marker}b") == tokenizer.encode(f"a , {marker} b")


class TemplateEncoding(Encoding):
    """Gives the tokenizer the whole text, as the classifier's own code would.

    With no template it takes only sentences without entities.
    """

    def __init__(self, tokenizer: Any, limit: int, template: Template | None) -> None:
        self.template, self._form = template, template or TEMPLATES["plain"]
        super().__init__(tokenizer, limit, None, self._form.spacing)
        if self._form.shows_entities and not tokenizer.is_fast:
            raise RelprobeError(
                f"{type(tokenizer).__name__} cannot tell where its pieces lie in the text, so it "
                "takes only the template `plain`. Wrap the model as a function."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.tokenizer, self.limit, self.template)

    def __call__(self, example: Example) -> Tokenized:
        if example.spans and self.template is None:
            raise RelprobeError(UNKNOWN_FORM)
        if self._form.shows_entities and not example.spans:
            raise RelprobeError("This model needs two entities: mark them with <e1> and <e2>.")
        if not self.tokenizer.is_fast:
            return super().__call__(example)
        while len((found := self._whole(example)).ids) > self.limit:
            pieces: list[list[int]] = [[] for _ in example.words]
            for piece, word in zip(found.ids, found.words, strict=True):
                if word != NO_WORD:
                    pieces[word].append(piece)
            kept = window(example, pieces, self.limit - found.words.count(NO_WORD))
            words = zip(example.words, pieces, kept, strict=True)
            shorter = tuple(word if old == new else "" for word, old, new in words)
            if shorter == example.words:
                raise RelprobeError("The template alone is longer than the model's limit.")
            example = replace(example, words=shorter)
        return found

    def texts(self, example: Example) -> list[str]:
        """The text, or the text pair, that the tokenizer gets."""
        return ["".join(part for part, _ in text) for text in self._written(example)]

    def _whole(self, example: Example) -> Tokenized:
        owners = [[i for part, i in text for _ in part] for text in self._written(example)]
        found = self.tokenizer(*self.texts(example), return_offsets_mapping=True, verbose=False)
        words = []
        for k, (start, end) in zip(found.sequence_ids(), found["offset_mapping"], strict=True):
            under = [] if k is None else owners[k][start:end]
            words.append(next((i for i in under if i != NO_WORD), NO_WORD))
        return Tokenized(found["input_ids"], words, found.get("token_type_ids"))

    def _written(self, example: Example) -> list[Text]:
        def field(name: str) -> Text:
            if name == "sentence":
                return self._sentence(example)
            if name.endswith("_type"):
                return [(_type_of(example, name.removesuffix("_type")), NO_WORD)]
            start, end = getattr(example, name)
            return self._joined_words(example.words[start:end], {}, {}, start)

        return [
            [
                part
                for k, text in enumerate(FIELD.split(form))
                for part in (field(text) if k % 2 else [(text, NO_WORD)])
            ]
            for form in (self._form.text, self._form.pair)
            if form is not None
        ]

    def _sentence(self, example: Example) -> Text:
        words = list(example.words)
        before: dict[int, str] = {}
        after: dict[int, str] = {}
        longest_first = sorted(
            zip(("head", "tail"), example.spans, strict=False),
            key=lambda entity: entity[1][0] - entity[1][1],
        )
        for role, (start, end) in longest_first:
            parts = getattr(self._form, role).split("{name}")
            opening, *closing = (_typed(part, example, role) for part in parts)
            before[start] = before.get(start, "") + opening
            if closing:
                after[end - 1] = closing[0] + after.get(end - 1, "")
            else:  # a mask stands for the name
                words[start:end] = [""] * (end - start)
        return self._joined_words(words, before, after, 0)

    def _joined_words(
        self, words: Sequence[str], before: dict[int, str], after: dict[int, str], first: int
    ) -> Text:
        shown = [word.strip() or "_" * bool(before.get(i)) for i, word in enumerate(words)]
        running = self.spacing == "running"
        text: Text = []
        for i, space in enumerate(spaces(shown) if running else map(bool, shown)):
            word = words[i].strip()
            if word == UNKNOWN:  # a special token, which takes the place of its space too
                word, space = self.tokenizer.unk_token or "", False
            opening = " " * (space and bool(text)) + before.get(i, "")
            parts = (opening, NO_WORD), (word, first + i), (after.get(i, ""), NO_WORD)
            text += [part for part in parts if part[0]]
        return text


def _typed(form: str, example: Example, role: str) -> str:
    """Part of an entity's form, with its type filled in."""

    def fill(field: re.Match[str]) -> str:
        kind = _type_of(example, role)
        return kind if field[1] == "type" else kind.lower().replace("_", " ")

    return FIELD.sub(fill, form)


def _type_of(example: Example, role: str) -> str:
    if kind := getattr(example, f"{role}_type"):
        return kind
    raise RelprobeError(
        f"The model's template needs entity types, and the {role} has none in the sentence that "
        f"starts {example.text[:60]!r}."
    )
