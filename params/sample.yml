# The default: embedded, model-written sample data. It downloads nothing but its encoders and judge.
data: sample
training:  # three layers suit the sample; real data wants the default six, or more
  - encoder: &small sentence-transformers/paraphrase-MiniLM-L3-v2
    head: entity
    regime: [natural, fat]
    steps: 2
    batch_size: 16
    epochs: 3
  - {encoder: *small, head: cls, batch_size: 16, epochs: 3}
attack:
  sentences: 150
  recipes: [exhaustive, pwws, guided]
  paper_sentences: 30
  tested_sentences: 60
  substitutes: wordnet  # shipped; under the paper's rules two recipes would download a dictionary
  language_model: null
salience:
  compared: 20
repair:
  methods: [fat, names+distractors]  # `combined` takes three times as long
  sentences: 60
  validation_sentences: 40
pipeline:
  source: sample
  relprobe:
    folds: 2
    stacker_epochs: 8
    reader: {epochs: 2, batch_size: 4, learning_rate: 3e-4}
    parsers: {epochs: 3, batch_size: 8, learning_rate: 3e-4}
  itnlp:
    encoder: *small
    regime: natural  # it teaches more here than FAT does in the same time
    learning_rate: 3e-4
    batch_size: 8
    steps: 1
    folds: 2
    ratio: 1
    context_words: 6
    replaced: 1
    selected: 1
    language_model: null
  ablations: {sentences: 16, triples: 8, papers: 1, attacked: 8}
