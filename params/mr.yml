# A published sentiment classifier on film reviews: no entities and no training data.
data: mr
model: distilbert/distilbert-base-uncased-finetuned-sst-2-english
attack:
  sentences: 100
salience:
  compared: 20
