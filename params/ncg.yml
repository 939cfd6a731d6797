# SemEval-2021 Task 11 on the real corpus. Run its chapter alone: relprobe run ncg --only 7
# On 2 cores, system relprobe trains in about 2 hours; the replica and its ablations take longer.
pipeline:
  source: ncg
