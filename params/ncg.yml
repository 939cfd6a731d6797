# SemEval-2021 Task 11 on the real corpus. Run its chapter alone: relprobe run ncg --only 7
# On 2 cores, system relprobe trains in about 2.2 hours, and the whole chapter takes about 5.
repair:
  methods: []
pipeline:
  source: ncg
