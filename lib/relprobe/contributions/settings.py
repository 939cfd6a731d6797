"""The settings of chapter 7: both systems and the ablations."""

from typing import Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from relprobe.options import Options, Several
from relprobe.training.settings import Hyperparameters, Regime


def for_fold[H: Hyperparameters](settings: H, fold: int) -> H:
    """The settings with a seed of this fold's own."""
    return settings.model_copy(update={"seed": settings.seed + fold})


class Reading(Hyperparameters):
    """The encoder that reads a whole paper, a passage at a time, and scores each sentence."""

    epochs: PositiveInt = 3
    """Passes over the passages that hold a contribution sentence."""
    batch_size: PositiveInt = 16
    """Passages per update."""
    learning_rate: PositiveFloat = 1.5e-4
    """The encoder's peak rate."""
    passage: PositiveInt = 160
    """The most word pieces of a passage of several sentences."""
    ratio: PositiveInt = 1
    """Passages without a contribution sentence that are drawn for each one with."""


class Parsing(Hyperparameters):
    """An encoder that finds a sentence's phrases and triples."""

    epochs: PositiveInt = 8
    """Passes over the contribution sentences."""
    learning_rate: PositiveFloat = 4e-4
    """The encoder's peak rate. Base-size encoders want about 1e-4."""
    temperature: PositiveFloat = 1.5
    """Divides the scores at extraction, since a trained network is too sure of itself."""


_PARSERS = [
    Parsing(encoder="google-bert/bert-base-uncased", epochs=5, learning_rate=1e-4, temperature=2),
    Parsing(regime="fgm", epsilon=0.3, temperature=1.25),
]


class Thresholds(Options):
    """The least probability at which each kind of item is predicted."""

    sentences: float = Field(default=0.3, gt=0, lt=1)
    """For a contribution sentence."""
    phrases: float = Field(default=0.25, gt=0, lt=1)
    """For a phrase: its sentence's probability times its own."""
    units: float = Field(default=0.42, gt=0, lt=1)
    """For an information unit."""
    triples: float = Field(default=0.15, gt=0, lt=1)
    """For a triple: the product of its sentence's, its unit's and its own."""


class Joint(Options):
    """System `relprobe`."""

    reader: Reading = Reading()
    parsers: Several[Parsing] = _PARSERS
    """One block or a list of them, whose probabilities are averaged. By default BERT-base for 5
    epochs, and MiniLM with FGM."""
    folds: int = Field(default=3, ge=2)
    """Readers. Each leaves out some topics, and the stacker learns from its scores for those."""
    stacker_epochs: PositiveInt = 14
    """Passes of the stacker over the training papers."""
    thresholds: Thresholds | None = Thresholds()
    """The defaults were tuned on held-out topics of the Task 11 corpus. With `null`, the last
    fold is kept from the parsers and the stacker, and they are tuned on it."""


Stage = Literal["sentences", "phrases", "triples"]
STAGE_SETTINGS: dict[Stage, tuple[str, ...]] = {
    "sentences": ("most_sentences", "heading", "context", "context_words", "ratio"),
    "phrases": ("most_sentences", "tagger_epochs"),
    "triples": ("most_triples", "marked", "replaced", "selected"),
}
"""The replica's own settings on which each stage's training depends."""


class Replica(Hyperparameters):
    """System `itnlp`. The defaults are the paper's, cut down to what 2 cores can train."""

    regime: Regime = "fat"
    """How all three networks are trained: `natural`, `fgsm`, `fgm`, `pgd` or `fat`."""
    steps: PositiveInt = 2
    """The most inner steps of `fat`."""
    batch_size: PositiveInt = 16
    """Sentences or candidate triples per update."""
    epochs: PositiveInt = 1
    """Passes over the positives of the sentence classifier and of the triple classifier."""
    tagger_epochs: PositiveInt = 2
    """Passes of each phrase tagger. The best one on its held-out fold is kept."""
    most_sentences: PositiveInt | None = 2500
    """The most contribution sentences that the classifier or a tagger learns from."""
    most_triples: PositiveInt | None = 2000
    """The most gold triples that the triple classifier learns from. Research problems and code are
    then a tenth each. `null` means all, in their natural shares."""
    heading: bool = True
    """The sentence classifier sees the section's heading."""
    context: NonNegativeInt = 2
    """It also sees this many neighbouring sentences, first the one before."""
    context_words: PositiveInt = 12
    """The most words kept of each neighbour."""
    ratio: PositiveInt = 3
    """Other sentences for each contribution sentence in a batch."""
    folds: int = Field(default=3, ge=2)
    """Phrase taggers. Each leaves out one fold of the training papers."""
    votes: PositiveInt | None = None
    """Taggers that must agree on a phrase. By default more than half."""
    generator: Literal["combination", "language-model"] = "combination"
    """Three phrases are tried in the sentence's order, or in the language model's favourite."""
    language_model: str | None = "distilbert/distilgpt2"
    """The model that ranks orders. With `null`, the chapter does not compare the generators."""
    marked: bool = True
    """Mark a candidate's phrases within the sentence. The paper writes them after it, from which
    a small encoder learns nothing in a short training."""
    replaced: NonNegativeInt = 3
    """Negatives for each gold triple that replace one of its phrases at random (RR)."""
    selected: NonNegativeInt = 3
    """Negatives for each gold triple that are selected at random (RS)."""
    merge_units: bool = True
    """Choose once for a whole paper between `model` and `approach`, and between `hyperparameters`
    and `experimental-setup`: no gold paper has both. The paper chooses for each triple."""

    def for_training(self, stage: Stage) -> "Replica":
        """With defaults for all that this stage's training ignores, to share cached networks."""
        keys = *Hyperparameters.model_fields, *STAGE_SETTINGS[stage]
        return Replica(**{key: getattr(self, key) for key in keys})

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.votes or 1) > self.folds:
            raise ValueError("votes cannot exceed folds")
        if not self.replaced + self.selected:
            raise ValueError("replaced and selected cannot both be 0")
        if self.generator == "language-model" and not self.language_model:
            raise ValueError("that generator needs a language_model")
        return self


class Ablations(Options):
    """The size of the fourteen trainings behind the paper's three tables."""

    sentences: PositiveInt | None = 600
    """Contribution sentences that a variant learns from; `null` means all."""
    triples: PositiveInt | None = 600
    """Gold triples that a variant learns from; `null` means all."""
    papers: PositiveInt | None = 3
    """Papers that are scored of each held-out topic; `null` means all."""
    seeds: PositiveInt = 1
    """Trainings of each variant. With one, every difference is undecided."""
    attacked: NonNegativeInt = 100
    """Contribution sentences on which the natural and the FAT classifier are attacked."""


class Pipeline(Options):
    """SemEval-2021 Task 11: from papers to contribution graphs."""

    source: str | None = None
    """`sample`, `ncg`, or a folder with training-data, trial-data and test-data. Without one,
    the chapter shows the methods and skips its experiments."""
    pretrained: bool = False
    """Train nothing, whatever the groups below say, and use the shipped system. On `ncg`, its
    answers and the replica's are read from their records."""
    replica: bool = True
    """With `false`, system `itnlp` and its ablations are skipped. That halves the time."""
    relprobe: Joint = Joint()
    itnlp: Replica = Replica()
    ablations: Ablations | None = Ablations()
    """`null` skips the ablation tables, and the attack on their sentence classifiers."""
