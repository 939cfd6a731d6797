"""Hugging Face sequence classifiers, run as their own pipelines run them, or refused."""

import copy
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from relprobe.data.example import Example
from relprobe.errors import RelprobeError
from relprobe.models.batch import Batch
from relprobe.models.model import Model
from relprobe.models.networks import Network
from relprobe.models.pretrained import configuration, pretrained
from relprobe.models.states import BERT_LIKE
from relprobe.models.templates import Template, TemplateEncoding, ignores_spaces, recognised

IGNORE_PADDING = BERT_LIKE | {"albert", "distilbert", "electra", "modernbert", "mpnet"}
"""Families whose logits padding at the end cannot change. Others are never padded."""
WRAP = 'Wrap it as a function, as on the page "Your own model".'


class ClassifierNetwork(Network):
    """A Hugging Face sequence classifier, fed with word vectors."""

    def forward(self, vectors: Tensor, batch: Batch) -> Tensor:
        config, segments = self.encoder.config, batch.segments
        if config.model_type in IGNORE_PADDING:
            if segments is not None:
                segments = batch.padded(segments[:, None])[..., 0]
            return self._logits(batch.pad(vectors), segments)
        # A decoder with no padding token takes one sentence at a time.
        shapes = batch.runs if config.pad_token_id is not None else [(1, n) for n in batch.lengths]
        found, start = [], 0
        for count, length in shapes:
            run, start = slice(start, start + count * length), start + count * length
            inputs = {
                "inputs_embeds": vectors[run].view(count, length, -1),
                "attention_mask": batch.ids.new_ones(count, length),
            }
            if config.model_type == "longformer":  # it finds its first piece only among ids
                inputs["global_attention_mask"] = (batch.positions[run] == 0).long().view(count, -1)
            part = None if segments is None else segments[run].view(count, length)
            found.append(self._logits(inputs, part))
        return torch.cat(found)

    def _logits(self, inputs: dict[str, Tensor], segments: Tensor | None) -> Tensor:
        more = {} if segments is None else {"token_type_ids": segments}
        return self.encoder(**inputs, **more).logits


def load_classifier(source: str | Path, template: Template | None) -> Model:
    """The classifier in a folder or on Hugging Face. With no `template`, its tokenizer may tell."""
    config = configuration(source)
    if config.is_encoder_decoder:
        raise RelprobeError(
            f"{source} is an encoder-decoder ({config.model_type}), which relprobe cannot give "
            f"word vectors. {WRAP}"
        )
    if config.num_labels < 2:
        raise RelprobeError(f"{source} has only one output, so it is not a classifier.")
    if config.problem_type in ("multi_label_classification", "regression"):
        kind = "regression" if config.problem_type == "regression" else "multi-label"
        raise RelprobeError(
            f"{source} has a {kind} head, and relprobe studies models that choose one label. {WRAP}"
        )
    classifier, tokenizer = pretrained(source, "AutoModelForSequenceClassification")
    labels = [name for _, name in sorted(config.id2label.items())]
    model = Model(ClassifierNetwork(classifier), tokenizer, labels)
    model.encode = TemplateEncoding(tokenizer, model.encode.limit, None)
    if not _answers_as_its_own(model, classifier, tokenizer):
        raise RelprobeError(
            f"{source} is a {config.model_type} model, whose own logits relprobe cannot reproduce "
            f"from word vectors. {WRAP}"
        )
    template = template or recognised(tokenizer)
    if template and template.shows_entities and ignores_spaces(tokenizer):
        # Joining can only alter its pieces, as "do n't" becomes "don ' t".
        template = template.model_copy(update={"spacing": "words"})
    model.encode = TemplateEncoding(tokenizer, model.encode.limit, template)
    return model


def respaced(model: Model) -> Model:
    """The same classifier under its template's other `spacing`."""
    own, other = model.encode, copy.copy(model)
    spacing = "words" if own.spacing == "running" else "running"
    form = (getattr(own, "template", None) or Template()).model_copy(update={"spacing": spacing})
    other.encode = TemplateEncoding(own.tokenizer, own.limit, form)
    return other


@torch.no_grad()
def _answers_as_its_own(model: Model, classifier: Any, tokenizer: Any) -> bool:
    """Whether a batch of three texts gets the logits that Transformers gives each alone."""
    texts = ["it is a book", "she wrote it in the town", "it is a book"]
    try:
        inputs = [tokenizer(text, return_tensors="pt").to(classifier.device) for text in texts]
        own = torch.cat([classifier(**one).logits.cpu() for one in inputs])
        ours = model.logits([Example(tuple(text.split())) for text in texts])
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        return False
    return torch.allclose(ours, own, atol=1e-3, rtol=1e-3)
