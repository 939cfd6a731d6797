# SemEval-2021 Task 11 on the real corpus. Run its chapter alone: relprobe run ncg --only 7
# On 2 cores that takes about 5.5 hours, or 2.5 with pipeline.replica: false.
repair:
  methods: []
pipeline:
  source: ncg
