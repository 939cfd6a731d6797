"""Captum's integrated gradients, with the same logit and baseline and no weight gradients."""

from captum.attr import IntegratedGradients
from job import Job

from relprobe.analysis.integrated import baseline_of
from relprobe.analysis.salience import word_scores
from relprobe.models.batch import Batch

job = Job()
steps, model = int(job.tool.removeprefix("captum-")), job.model


def explain(example):
    pieces = model.encode(example)

    def logits(vectors):
        batch = Batch.of([pieces] * len(vectors), vectors.device)
        return model.network(vectors.flatten(0, 1), batch)

    x, b = model.vectors(pieces.ids)[None], baseline_of(model, pieces, "zero")[None]
    label = model.index(example.label)
    found = IntegratedGradients(logits).attribute(
        x, b, label, n_steps=steps, internal_batch_size=max(1, 1024 // len(pieces.ids))
    )
    return [word_scores(example, pieces, found[0].float()), None]


job.time(lambda examples: [explain(example) for example in examples])
