# Wiki80's published 10% training split, with MiniLM-L6 and both of the paper's heads.
# For friendly adversarial training too: --set "training.regime=[natural, fat]"
data: wiki80
training:
  head: [entity, cls]
diagnosis:
  planted: true
repair:
  methods: []
