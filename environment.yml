# conda env create -f environment.yml && conda activate relprobe && relprobe run sample
name: relprobe
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .
