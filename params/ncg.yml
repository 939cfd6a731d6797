# SemEval-2021 Task 11 on the real corpus. Run its chapter alone: relprobe run ncg --only 7
# That takes hours on 2 cores. ncg-pretrained.yml shows the same from records, with no training.
repair:
  methods: []
pipeline:
  source: ncg
