"""System `itnlp`: the pipeline of Zhang et al. (2021), which won the task."""
