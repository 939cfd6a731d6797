"""What a training run can be told."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from relprobe.options import Options

Regime = Literal["natural", "fgsm", "fgm", "pgd", "fat"]


class Training(Options):
    """How one model is trained."""

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A Hugging Face encoder, by name or folder."""
    head: Literal["entity", "cls"] = "entity"
    """`entity` joins the two opening markers (the paper's "MTB"); `cls` reads `[CLS]` (its
    "BERT"). Text without entities always gets `cls`."""
    regime: Regime = "natural"
    """`natural`, or adversarial training with `fgsm`, `fgm`, `pgd` or `fat`."""
    seed: NonNegativeInt = 0
    """Seeds the head, the markers, the order of sentences and dropout."""
    epochs: PositiveInt = 4
    """Passes over the training data. The best one on validation data is kept."""
    batch_size: PositiveInt = 32
    """Sentences per update."""
    learning_rate: PositiveFloat = 2e-4
    """The encoder's peak rate; the head and markers get ten times as much. Base-size encoders
    want about 5e-5."""
    warmup: float = Field(default=0.1, ge=0, lt=1)
    """The share of updates over which the rate rises. It then falls to zero."""
    epsilon: PositiveFloat = 0.3
    """The largest perturbation of one sentence's word vectors (L2 norm)."""
    steps: PositiveInt = 3
    """Inner steps of `pgd`, and the most that `fat` takes."""
    tau: NonNegativeInt = 0
    """Steps that `fat` goes on for once a sentence is misclassified."""
    rho: NonNegativeFloat = 0.0
    """The margin, in logits, by which `fat` wants a sentence misclassified."""
