"""What chapter 7 can be told."""

from pydantic import NonNegativeInt, PositiveInt

from relprobe.contributions.itnlp.settings import Replica
from relprobe.contributions.joint.settings import Joint
from relprobe.options import Options


class Ablations(Options):
    """The size of the fourteen trainings behind the paper's three tables."""

    sentences: PositiveInt | None = 600
    """Contribution sentences that a variant learns from; `null` means all."""
    triples: PositiveInt | None = 600
    """Gold triples that a variant learns from; `null` means all."""
    papers: PositiveInt | None = 3
    """Papers that are scored of each held-out topic; `null` means all."""
    attacked: NonNegativeInt = 100
    """Contribution sentences on which the natural and the FAT classifier are attacked."""


class Pipeline(Options):
    """SemEval-2021 Task 11: from papers to contribution graphs."""

    source: str | None = None
    """`sample`, `ncg`, or a folder with training-data, trial-data and test-data. Without one,
    the chapter is skipped."""
    replica: bool = True
    """With `false`, system `itnlp` and its ablations are skipped. That more than halves the time,
    and `relprobe extract` needs neither."""
    relprobe: Joint = Joint()
    itnlp: Replica = Replica()
    ablations: Ablations | None = Ablations()
    """`null` skips the ablation tables, and the attack on their sentence classifiers."""
