# Chapter 6 of the published book: every repair of MiniLM-L6 on Wiki80. It reads its records, so
# `relprobe run repair --only 6` trains nothing. With --set records=null it needs a GPU, or a day.
examples: probes
records: ../published/records
data: wiki80
training:
  precision: mixed
  epsilon: 0.3
repair:
  methods:
    - longer
    - fgm
    - fat
    - synonyms
    - names
    - distractors
    - cues
    - random
    - synonyms+names+distractors
    - synonyms+names+distractors+consistency
    - synonyms+names+distractors+distillation
    - combined
  seeds: 5
  sentences: 5600  # the whole test split
  validation_share: 0.2
  validation_sentences: 1000
