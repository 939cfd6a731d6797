# The default: embedded, model-written sample data. It downloads nothing but its encoder.
data: sample
training:
  - {head: entity, regime: [natural, fat], epochs: 6, batch_size: 16}
  - {head: cls, epochs: 6, batch_size: 16}
attack:
  sentences: 100
  substitutes: wordnet  # shipped; textfooler and hotflip would download counter-fitted neighbours
  language_model: null
salience:
  compared: 40
