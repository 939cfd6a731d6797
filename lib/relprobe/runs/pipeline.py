"""Chapter 7's systems and their answers. Each training and each set of answers is a stage."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import call
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter
from safetensors.numpy import load_file, save_file
from tqdm import tqdm

from relprobe.contributions import UNITS, Annotated, Contribution, Extraction, Key, Paper, System
from relprobe.contributions.folds import split
from relprobe.contributions.itnlp.phrases import TAGGER, TAGS, train_tagger
from relprobe.contributions.itnlp.sentences import train_sentences
from relprobe.contributions.itnlp.settings import READS, Replica, Task
from relprobe.contributions.itnlp.system import Cascade
from relprobe.contributions.itnlp.triples import train_triples
from relprobe.contributions.joint.network import ParserNetwork
from relprobe.contributions.joint.parser import train_parser
from relprobe.contributions.joint.passages import PassageNetwork, train_reader
from relprobe.contributions.joint.selector import taught
from relprobe.contributions.joint.system import combine, unseen_scores
from relprobe.contributions.links import CLASSES
from relprobe.contributions.settings import Pipeline
from relprobe.contributions.sources import corpus_named
from relprobe.contributions.storage import load_system, save_system
from relprobe.models.model import Model
from relprobe.models.storage import load, load_weights, save, save_weights
from relprobe.runs.cache import cached, digest, stage
from relprobe.runs.settings import Workers
from relprobe.runs.subjects import by_content
from relprobe.runs.workers import spread
from relprobe.training.settings import Fitting

VERSIONS = {"reader": 1, "parser": 1, "system": 1, "itnlp": 1, "answers": 1}
"""Raise one when a change to the code changes what that stage gives."""
Name = Literal["relprobe", "itnlp"]
GIVEN = "nothing", "sentences", "phrases"
"""The gold input that a system can be given. Gold phrases come with their sentences."""
CHECKPOINT, UNSEEN = "checkpoint.safetensors", "unseen.safetensors"


class Systems:
    """Both systems on one corpus. A model is opened only for a stage that is missing."""

    def __init__(self, plan: Pipeline, workers: Workers | None = None) -> None:
        self.plan, self.workers = plan, workers or Workers()
        self.notes: list[str] = []
        self.train, self.test = corpus_named(str(plan.source), self.notes.append)

    def answers(self, name: Name, given: str = "nothing") -> dict[Key, Contribution]:
        """A system's predictions for the test papers."""
        kind = TypeAdapter(list[Contribution])

        def compute() -> Any:
            system, count = self.open(name), GIVEN.index(given)
            return kind.dump_python(
                [
                    system.extract(paper, *(gold.sentences, gold.phrases)[:count]).contribution
                    for paper, gold in tqdm(self.test, f"Extracting ({name})", leave=False)
                ],
                mode="json",
            )

        key = [VERSIONS["answers"], self._key(name), self.test, given]
        found = kind.validate_python(cached("contributions", key, compute))
        return {paper.key: one for (paper, _), one in zip(self.test, found, strict=True)}

    def extraction(self, paper: Paper) -> Extraction:
        """System `relprobe` on any paper."""
        kind, key = TypeAdapter(Extraction), [VERSIONS["answers"], self._key("relprobe"), paper]

        def compute() -> Any:
            return kind.dump_python(self.open("relprobe").extract(paper), mode="json")

        return kind.validate_python(cached("extraction", key, compute))

    def open(self, name: Name) -> System:
        if name == "relprobe":
            return load_system(self.joint())
        jobs = [partial(self.classifier, "sentences"), partial(self.classifier, "triples")]
        jobs += [partial(self.tagger, k) for k in range(self.plan.itnlp.folds)]
        sentences, triples, *folders = self._all(jobs)
        taggers = [open_replica("phrases", folder) for folder in folders]
        return Cascade(load(sentences), taggers, load(triples), self.plan.itnlp)

    def joint(self) -> Path:
        """The folder of system `relprobe`."""
        plan = self.plan.relprobe

        def build(folder: Path, _: Path) -> None:
            jobs = [self.parser, *(partial(self.reader, k) for k in range(plan.folds))]
            parser, *folders = self._all(jobs)
            readers = [load_weights(path, PassageNetwork, CLASSES) for path in folders]
            files = (load_file(path / UNSEEN) for path in folders)
            scores = [[file[str(i)] for i in range(len(file))] for file in files]
            model = load_weights(parser, ParserNetwork, UNITS)
            save_system(combine(self.train, readers, scores, model, plan), folder)

        return stage("system", self._key("relprobe"), build)

    def reader(self, fold: int) -> Path:
        plan = self.plan.relprobe
        settings = plan.reader.model_copy(update={"seed": plan.reader.seed + fold})

        def build(folder: Path, scratch: Path) -> None:
            papers, unseen = split(self.train, plan.folds, fold)
            model = train_reader(papers, settings, scratch / CHECKPOINT)
            save_weights(model, folder)
            scores = unseen_scores(model, unseen, settings.passage)
            save_file({str(i): score for i, score in enumerate(scores)}, folder / UNSEEN)

        return stage("reader", self._inputs("reader", settings, plan.folds, fold), build)

    def parser(self) -> Path:
        used = taught(self.train, self.plan.relprobe)
        settings = self.plan.relprobe.parser

        def build(folder: Path, scratch: Path) -> None:
            papers = [self.train[i] for i in used]
            save_weights(train_parser(papers, settings, scratch / CHECKPOINT), folder)

        return stage("parser", self._inputs("parser", settings, used), build)

    def classifier(self, task: Task) -> Path:
        """The replica's classifier of `sentences` or of `triples`."""
        return replica(task, self.train, self.plan.itnlp)

    def tagger(self, fold: int) -> Path:
        plan = self.plan.itnlp
        papers, unseen = split(self.train, plan.folds, fold)
        return replica(
            "phrases", papers, plan.model_copy(update={"seed": plan.seed + fold}), unseen
        )

    def _all(self, jobs: Sequence[Callable[[], Path]]) -> list[Path]:
        return spread(call, [(job,) for job in jobs], self.workers)

    def _key(self, name: Name) -> list[Any]:
        if name == "itnlp":
            plan = self.plan.itnlp
            return self._inputs(name, plan, by_content(plan.language_model))
        joint = self.plan.relprobe
        parts = self._inputs("reader", joint.reader), self._inputs("parser", joint.parser)
        return [VERSIONS["system"], joint, parts]

    def _inputs(self, name: str, settings: Fitting, *more: Any) -> list[Any]:
        plan = settings.model_dump(exclude={"temperature"})
        return [VERSIONS[name], plan, by_content(settings.encoder), self._papers, more]

    @cached_property
    def _papers(self) -> str:
        return digest(self.train)


def replica(
    task: Task, papers: Sequence[Annotated], settings: Replica, unseen: Sequence[Annotated] = ()
) -> Path:
    """The folder of one of the replica's networks. A tagger keeps its best epoch on `unseen`."""

    def build(folder: Path, scratch: Path) -> None:
        if task == "phrases":
            save_weights(train_tagger(papers, unseen, settings, scratch / CHECKPOINT), folder)
        else:
            train = train_sentences if task == "sentences" else train_triples
            save(train(papers, settings, scratch / CHECKPOINT), folder)

    return stage("itnlp", [replica_key(task, settings), papers, unseen], build)


def replica_key(task: Task, settings: Replica) -> list[Any]:
    """Only the settings that this task's training reads."""
    plan = settings.model_dump(include={*Fitting.model_fields, *READS[task]})
    return [VERSIONS["itnlp"], task, plan, by_content(settings.encoder)]


def open_replica(task: Task, folder: Path) -> Model:
    return load_weights(folder, TAGGER, TAGS) if task == "phrases" else load(folder)
