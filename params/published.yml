# The published book: about 12 hours on 2 cores, or 6.5 once the profile ncg has run.
# `make publish` runs it, and resumes if stopped.
examples: probes
data: [wiki80, semeval2010]
training:
  - {name: MiniLM entity head, head: entity}
  - {name: MiniLM cls head, head: cls}
  - {name: MiniLM with FAT, regime: fat, only: wiki80}
  - name: BERT-base
    only: wiki80
    <<: &base
      encoder: google-bert/bert-base-uncased
      learning_rate: 8e-5
      epochs: 6
      regime: fgm
  - name: RoBERTa-base prompt head
    only: wiki80
    encoder: FacebookAI/roberta-base
    head: prompt
    learning_rate: 3e-5
    batch_size: 16
    epochs: 4
  - {name: MiniLM distilled, teacher: *base, epochs: 5, learning_rate: 3e-4, only: wiki80}
attack:
  sentences: 100
diagnosis:
  planted: true
repair:
  methods: [fgm, pgd, fat, random, salience, mined, cues, combined]
  seeds: 2
  seeds_of: {pgd: 1, fat: 1}
  sentences: 400
  validation_sentences: 200
pipeline:
  source: ncg
