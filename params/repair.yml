# Chapter 6 of the published book: repairs of MiniLM-L6 on Wiki80. It reads its records, so
# `relprobe run repair --only 6` trains nothing. With --set records=null it takes about two hours
# on 2 cores.
examples: probes
records: ../published/records
data: wiki80
training:
  epochs: 3
  precision: mixed
  epsilon: 0.3
repair:
  methods:
    [longer, fgm, fat, synonyms, names, distractors, cues, random+names+distractors+consistency, combined]
  seeds: 3
  sentences: 2000
  validation_share: 0.2
  validation_sentences: 1000
