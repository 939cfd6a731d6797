# SemEval-2010 Task 8, the open stand-in for TACRED: it has a negative class.
data: semeval2010
training:
  head: [entity, cls]
  epochs: 3
repair:
  methods: []
