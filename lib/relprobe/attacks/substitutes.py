"""Sources of substitutes. Each gives, for each slot, lower-case words with the best first."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch

from relprobe.attacks import english
from relprobe.attacks.constraints import Constraint, Slot, slots
from relprobe.data import Example, fetch, normalise
from relprobe.data.files import decode, read_bytes
from relprobe.data.limits import MAX_FILE_BYTES
from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch, by_length
from relprobe.models.encoding import UNKNOWN, Encoding
from relprobe.models.pretrained import best_device, piece_limit, pretrained
from relprobe.paths import located
from relprobe.plugins import is_place, resolve

Substitutes = Callable[[Example, Sequence[Slot]], Iterable[Sequence[str]]]
NEIGHBOURS = "counter-fitted/counterfitted_neighbors.json"
SYNONYMS = Path(__file__).parent / "synonyms.txt"
HEADINGS = {"[noun]": "NOUN", "[verb]": "VERB", "[adjective]": "ADJ", "[any]": "ANY"}
OFFERED = 50
"""What a ranking source offers for a word before the constraints, as in TextFooler."""


def options(
    example: Example,
    source: Substitutes,
    constraints: Sequence[Constraint],
    most: int,
    places: Sequence[Slot] | None = None,
) -> dict[int, list[str]]:
    """For each of the `places` that has any, the substitutes that pass, in their word's case."""
    places, found = slots(example) if places is None else places, {}
    for slot, offered in zip(places, source(example, places), strict=True):
        passing = (
            english.in_case_of(example.words[slot.position], new)
            for new in dict.fromkeys(offered)
            if new != slot.word and new.isalpha() and all(ok(slot, new) for ok in constraints)
        )
        if words := list(islice(passing, most)):
            found[slot.position] = words
    return found


def wordnet(example: Example, places: Sequence[Slot]) -> Iterable[Sequence[str]]:
    """WordNet synonyms, commonest sense first, inflected like the word."""
    return (_synonyms(slot.word, slot.tag) for slot in places)


@lru_cache(maxsize=2**15)
def _synonyms(word: str, tag: str) -> list[str]:
    kind = english.part(tag)
    if kind is None:
        return []
    synonyms = english.synonyms(english.lemmas(word, kind)[0], kind)
    return [form for lemma in synonyms for form in english.inflect(lemma, tag)[:1]]


class SynonymList:
    """The synonyms in a text file, inflected like the word that they replace.

    A line `a, b, c` lets each word stand for the others, and `a => b, c` lets `b` and `c` stand for
    `a` only. One of `HEADINGS` ties the lines below it to a part of speech.
    """

    def __init__(self, path: Path) -> None:
        self.table: dict[tuple[str, str], list[str]] = defaultdict(list)
        kind = ""
        for number, line in enumerate(text_of(path).splitlines(), 1):
            line = normalise(line.partition("#")[0])
            if line in HEADINGS:
                kind = HEADINGS[line]
                continue
            sides = [
                [word for cell in re.split(r"[,;\t]", side) if (word := cell.strip(' "'))]
                for side in line.split("=>")
            ]
            words = [word for side in sides for word in side]
            if words and (len(words) < 2 or len(sides) > 2 or not all(map(str.isalpha, words))):
                raise RelprobeError(
                    f"{path}, line {number}: expected single words of letters only, as in "
                    f"`big, large` or `film => movie`, not {line[:60]!r}."
                )
            for word in sides[0]:
                self.table[word, kind] += sides[-1]
        self.table = dict(self.table)

    def __call__(self, example: Example, places: Sequence[Slot]) -> Iterable[Sequence[str]]:
        return map(self._offered, places)

    def _offered(self, slot: Slot) -> list[str]:
        found = [new for kind in ("ANY", "") for new in self.table.get((slot.word, kind), [])]
        if (kind := english.part(slot.tag)) and slot.word not in english.STOP_WORDS:
            lemma = english.lemmas(slot.word, kind)[0]
            for new in self.table.get((lemma, kind), []):
                found += english.inflect(new, slot.tag)[:1]
            for new in self.table.get((lemma, ""), []) if lemma != slot.word else []:
                found += english.inflect(new, slot.tag, guess=True)[:1]
        return found


def text_of(path: Path) -> str:
    """The text of a user's file."""
    try:
        return decode(read_bytes(path, MAX_FILE_BYTES)).text
    except RelprobeError as error:
        raise RelprobeError(f"{path}: {error}") from None


def synonym_list(path: str | Path = SYNONYMS) -> Substitutes:
    """The source for a file of synonyms; by default the close synonyms that relprobe ships."""
    return opened(SynonymList, located(path))


class NeighbourList:
    """The eight nearest counter-fitted neighbours, as listed by Jia et al. (2019)."""

    def __init__(self, path: Path) -> None:
        self.table: dict[str, list[str]] = json.loads(path.read_bytes())

    def __call__(self, example: Example, places: Sequence[Slot]) -> Iterable[Sequence[str]]:
        return (self.table.get(slot.word, []) for slot in places)


class Vectors:
    """Neighbours with a cosine of at least 0.7 in a text file of word vectors, a word a line."""

    def __init__(self, path: Path) -> None:
        self.words: list[str] = []
        vectors: list[np.ndarray] = []
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, 1):
                fields = line.split()
                if len(fields) <= 2:  # an empty line, or word2vec's header
                    continue
                try:
                    vector = np.array(fields[1:], np.float32)
                    vectors.append(vector.reshape((vectors or [vector])[0].shape))
                except ValueError:
                    raise RelprobeError(
                        f"{path}, line {number}: expected a word, then as many numbers as on "
                        "the other lines."
                    ) from None
                self.words.append(normalise(fields[0]))
        if not vectors:
            raise RelprobeError(f"{path} holds no word vectors.")
        self.rows = {word: i for i, word in reversed(list(enumerate(self.words)))}
        self.vectors = torch.nn.functional.normalize(torch.from_numpy(np.stack(vectors)))
        self.nearest = lru_cache(maxsize=2**15)(self._nearest)

    def _nearest(self, word: str) -> list[str]:
        if word not in self.rows:
            return []
        cosines = self.vectors @ self.vectors[self.rows[word]]
        best = cosines.topk(min(OFFERED + 1, len(cosines)))
        return [self.words[i] for i in best.indices[best.values >= 0.7].tolist()]

    def __call__(self, example: Example, places: Sequence[Slot]) -> Iterable[Sequence[str]]:
        return (self.nearest(slot.word) for slot in places)


class MaskedModel:
    """The whole words that a masked language model puts in a word's place.

    They fit the context but need not mean the same, so keep the similarity constraint on.
    """

    def __init__(self, name: str) -> None:
        model, tokenizer = pretrained(name, "AutoModelForMaskedLM")
        self.model, self.mask = model.to(best_device()), tokenizer.mask_token_id
        self.encode = Encoding(tokenizer, piece_limit(model, tokenizer))

    @torch.no_grad()
    def __call__(self, example: Example, places: Sequence[Slot]) -> Iterable[Sequence[str]]:
        masked = [self.encode(example.swap(slot.position, UNKNOWN)) for slot in places]
        found: list[list[str]] = [[] for _ in places]
        for rows in by_length([len(pieces.ids) for pieces in masked], self.model.device):
            batch = Batch.of([masked[i] for i in rows], self.model.device)
            holes = [word == places[i].position for i in rows for word in masked[i].words]
            hole = torch.tensor(holes, device=self.model.device)
            vectors = self.model.get_input_embeddings()(batch.ids.masked_fill(hole, self.mask))
            logits = self.model(**batch.pad(vectors)).logits[
                batch.owner[hole], batch.positions[hole]
            ]
            best = logits.topk(OFFERED).indices.tolist()
            for k, ids in zip(batch.owner[hole].tolist(), best, strict=True):
                found[rows[k]] = self._whole_words(ids)
        return found

    def _whole_words(self, ids: list[int]) -> list[str]:
        words = {i: self.encode.tokenizer.decode([i]).strip() for i in ids}
        whole = (normalise(word) for i, word in words.items() if self.encode.split(word) == [i])
        return [word for word in whole if word not in english.STOP_WORDS]


def source_named(name: str | Substitutes) -> Substitutes:
    """The source that a setting names."""
    if not isinstance(name, str) or is_place(name):
        return resolve(name)
    if name == "wordnet":
        return wordnet
    if name == "counter-fitted":
        return opened(NeighbourList, fetch(NEIGHBOURS))
    if name.startswith("mlm:"):
        return opened(MaskedModel, name.removeprefix("mlm:"))
    if Path(name).is_file():
        return opened(Vectors, Path(name))
    raise RelprobeError(
        f"Unknown substitutes {name!r}: give wordnet, counter-fitted, mlm:MODEL or a vector file."
    )


def opened[T](kind: Callable[..., T], place: str | Path) -> T:
    """`kind(place)`. The last few are kept while the files at their places stay the same."""
    path = Path(place)
    found = (file.stat() for file in sorted([path, *path.glob("*")]) if file.is_file())
    return _kept(kind, place, tuple((s.st_ino, s.st_size, s.st_mtime_ns) for s in found))


def close_all() -> None:
    """Free the memory of all that `opened` keeps."""
    _kept.cache_clear()


@lru_cache(maxsize=5)
def _kept(kind: Callable[..., Any], place: str | Path, version: Hashable) -> Any:
    return kind(place)
