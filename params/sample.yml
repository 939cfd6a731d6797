# The default: embedded, model-written sample data. It downloads nothing but its encoder.
data: sample
training:
  - {head: entity, regime: [natural, fat], steps: 2, batch_size: 16}
  - {head: cls, batch_size: 16}
attack:
  sentences: 80
  substitutes: wordnet  # shipped; textfooler and hotflip would download counter-fitted neighbours
  language_model: null
salience:
  compared: 30
repair:
  methods: [fat, salience]
  sentences: 60
  validation_sentences: 40
  unseen_substitutes: wordnet
