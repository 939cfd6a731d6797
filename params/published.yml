# Chapters 1 to 5 of the published book, from the shipped models and their records. Nothing is trained.
examples: probes
records: ../published/records
data: [wiki80, semeval2010]
model:  # a data set's first model is its lead
  - {source: wiki80, name: RoBERTa-base, only: wiki80, paper_sentences: 0}
  - {source: wiki80-minilm, name: MiniLM, only: wiki80}
  - {source: wiki80-bert-entity, name: BERT-base entity head, only: wiki80, sentences: 2000, attacks_only: true}
  - {source: wiki80-bert-cls, name: BERT-base cls head, only: wiki80, sentences: 2000, attacks_only: true}
  - {source: semeval2010, name: RoBERTa-base, only: semeval2010, paper_sentences: 0}
attack:
  sentences: 5600  # the whole test split, since few fall to a true synonym
  recipes: [exhaustive]
  paper_sentences: 500
  tested_sentences: 1000
salience:
  compared: 30
