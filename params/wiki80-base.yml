# The most accurate model for Wiki80's 10% split. On 2 cores it trains in about 35 minutes.
data: wiki80
training:
  encoder: FacebookAI/roberta-base
  head: prompt
  learning_rate: 3e-5
  batch_size: 16
attack:
  sentences: 100
repair:
  methods: []
