# Chapter 7 on the real corpus with no training, as it is published: relprobe run ncg-pretrained --only 7
examples: probes
repair:
  methods: []
pipeline:
  source: ncg
  pretrained: true
