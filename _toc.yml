format: jb-book
root: book/index
parts:
  - caption: Chapters
    numbered: 1
    chapters:
      - file: notebooks/01_data
      - file: notebooks/02_training
      - file: notebooks/03_attack
        sections:
          - file: notebooks/03_behaviour
      - file: notebooks/04_salience
      - file: notebooks/05_diagnosis
      - file: notebooks/06_repair
      - file: notebooks/07_contributions
  - caption: How to
    chapters:
      - file: book/audit
      - file: book/repair
      - file: book/own-data
      - file: book/own-model
      - file: book/own-code
      - file: book/attacks
      - file: book/running
      - file: book/checking
      - file: book/extract
      - file: book/scoring
  - caption: Reference
    chapters:
      - file: book/comparison
      - file: book/speed
      - file: book/defaults
      - file: book/parameters
      - file: book/library
      - file: book/glossary
      - file: book/references
      - file: book/contributing
