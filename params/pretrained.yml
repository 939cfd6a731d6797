# Chapters 1 to 5 on real Wiki80 with the shipped MiniLM. Nothing is trained.
# For the most accurate model, which is about seven times slower: --set model=wiki80
data: wiki80
model: wiki80-minilm
attack:
  sentences: 300
  recipes: [exhaustive]  # it finds every failure that the other searches can
  paper_sentences: 40
  tested_sentences: 100
  language_model: null
salience:
  compared: 30
