"""Ways to train one relation network with one recipe: ours, and two on Hugging Face's Trainer.

Each takes a data set and training settings, and returns the model and its inner steps a sentence.
"""

import tempfile
from functools import partial

import torch
import transformers
from torch.nn import functional as F

import relprobe
from relprobe.models.encoding import HEAD_OPEN, TAIL_OPEN
from relprobe.models.model import Model
from relprobe.models.networks import RelationNetwork
from relprobe.models.pretrained import pretrained

PLAIN = {"head": "entity", "precision": "full"}
"""Settings under which relprobe does nothing that the Trainer's side does not."""


def ours(data, settings, regime="natural"):
    model, history = relprobe.train(data, settings.model_copy(update={"regime": regime}))
    return model, sum(epoch.inner_steps for epoch in history) / len(history)


class Padded(torch.nn.Module):
    """Our network's weights, in Transformers' own forward pass."""

    def __init__(self, network):
        super().__init__()
        self.network = network.requires_grad_(True)
        network.encoder.get_input_embeddings().requires_grad_(False)
        network.encoder.pooler = None
        for layer in network.encoder.encoder.layer:  # ours has none, and it would slow the peer
            layer.attention.self.dropout.p = 0.0

    def forward(self, input_ids, attention_mask, labels):
        vectors = self.network.embed(input_ids.flatten()).unflatten(0, input_ids.shape)
        [states, *_] = self.network.encoder(
            inputs_embeds=vectors, attention_mask=attention_mask, return_dict=False
        )
        markers = [states[input_ids == marker] for marker in (HEAD_OPEN, TAIL_OPEN)]
        logits = self.network.classifier(torch.cat(markers, 1))
        return {"loss": F.cross_entropy(logits, labels), "logits": logits}


class Trainer(transformers.Trainer):
    inner_steps = 0


class MatrixTrainer(Trainer):
    """PGD as in ITNLP's code: on the whole table of word vectors, with a full backward pass at
    each step. A batch stops once its accuracy falls, and adds its last gradient to the clean one.
    """

    SIZE, EPSILON, STEPS = 0.3, 1.0, 3
    stops = True

    def training_step(self, model, inputs, num_items_in_batch=None):
        inputs, weights = self._prepare_inputs(inputs), self.trained()
        table = model.train().network.encoder.get_input_embeddings().weight.requires_grad_()

        def gradients():
            out = model(**inputs)
            right = (out["logits"].argmax(1) == inputs["labels"]).sum()
            return out["loss"].detach(), right, torch.autograd.grad(out["loss"], [table, *weights])

        loss, before, (slope, *clean) = gradients()
        original, shift = table.detach().clone(), torch.zeros_like(table)
        for _ in range(self.STEPS):
            shift.add_(slope, alpha=self.SIZE / max(slope.norm().item(), 1e-20))
            if (length := shift.norm()) > self.EPSILON:
                shift *= self.EPSILON / length
            torch.add(original, shift, out=table.data)
            _, right, (slope, *last) = gradients()
            self.inner_steps += len(inputs["labels"])
            if self.stops and right < before:
                break
        table.requires_grad_(False).copy_(original)
        for weight, one, other in zip(weights, clean, last, strict=True):
            weight.grad = one + other
        return loss

    def trained(self):
        return [weight for group in self.optimizer.param_groups for weight in group["params"]]


class FullMatrixTrainer(MatrixTrainer):
    stops = False


def theirs(data, settings, kind=Trainer, order="random"):
    torch.manual_seed(settings.seed)
    encoder, tokenizer = pretrained(settings.encoder)
    model = Model(RelationNetwork(encoder, "entity", len(data.labels)), tokenizer, data.labels)
    padded = Padded(model.network)
    old = [weight for weight in encoder.parameters() if weight.requires_grad]
    new = [model.network.markers, *model.network.classifier.parameters()]
    groups = [{"params": old}, {"params": new, "lr": 10 * settings.learning_rate}]
    optimizer = torch.optim.AdamW(groups, settings.learning_rate, weight_decay=0.01, fused=True)

    def rows(examples):
        return [{"input_ids": model.encode(e).ids, "label": model.index(e.label)} for e in examples]

    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            seed=settings.seed,
            num_train_epochs=settings.epochs,
            per_device_train_batch_size=settings.batch_size,
            per_device_eval_batch_size=settings.batch_size,
            train_sampling_strategy=order,
            warmup_steps=settings.warmup,
            eval_strategy="epoch",
            save_strategy="best",
            save_only_model=True,
            load_best_model_at_end=True,
            metric_for_best_model="accuracy",
            logging_strategy="no",
            disable_tqdm=True,
            report_to="none",
            dataloader_pin_memory=False,
        )
        trainer = kind(
            padded,
            arguments,
            data_collator=transformers.DataCollatorWithPadding(tokenizer),
            train_dataset=rows(data.train),
            eval_dataset=sorted(rows(data.validation), key=lambda row: len(row["input_ids"])),
            compute_metrics=lambda p: {"accuracy": (p.predictions.argmax(1) == p.label_ids).mean()},
            optimizers=(optimizer, None),
        )
        trainer.train()
    model.network.eval().requires_grad_(False)
    return model, trainer.inner_steps / (settings.epochs * len(data.train))


TRAINERS = {
    "natural": ours,
    "fat": partial(ours, regime="fat"),
    "pgd": partial(ours, regime="pgd"),
    "trainer": theirs,
    "trainer-grouped": partial(theirs, order="group_by_length"),
    "matrix-pgd": partial(theirs, kind=MatrixTrainer),
    "matrix-pgd-full": partial(theirs, kind=FullMatrixTrainer),
}
