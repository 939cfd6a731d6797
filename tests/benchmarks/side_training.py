"""One training, from loading the encoder to the best epoch's weights, and its test accuracy."""

import time
from dataclasses import replace

from job import read_job, report
from trainers import PLAIN, TRAINERS

import relprobe

tool, spec = read_job()
settings, data = relprobe.Training(**PLAIN | spec["settings"]), relprobe.load_dataset("wiki80")
labels = [data.labels[i * len(data.labels) // spec["labels"]] for i in range(spec["labels"])]
train, validation, test = (
    [example for example in split if example.label in labels]
    for split in (data.train, data.validation, data.test)
)
warm_up = replace(data, train=validation[:16], validation=validation[:2])
TRAINERS[tool](warm_up, settings.model_copy(update={"epochs": 1}))
began = time.perf_counter()
model, steps = TRAINERS[tool](replace(data, train=train, validation=validation), settings)
seconds = time.perf_counter() - began
right = [label == e.label for e, label in zip(test, model.classify(test), strict=True)]
report(seconds, right, inner_steps=steps, sentences=len(train))
