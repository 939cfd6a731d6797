PYTHON ?= python3
PARAMS ?= params/sample.yml
INSTALL = .venv/bin/python -m pip install --disable-pip-version-check --constraint constraints.txt
# CUDA=yes takes the CUDA build even where there is no GPU, as on a cluster's login node.
TORCH = $(if $(filter yes,$(CUDA)),,.venv/bin/python scripts/install_torch.py)

.PHONY: book test bench lab publish link site dev

book: .venv/.installed
	.venv/bin/relprobe run "$(PARAMS)"

test: dev
	.venv/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

bench: dev
	.venv/bin/python tests/benchmarks/run.py

lab: .venv/.installed-lab
	.venv/bin/jupyter lab

publish: .venv/.installed
	.venv/bin/relprobe run params/published.yml --out runs/published
	.venv/bin/relprobe run params/repair.yml --out runs/published-repair --only 6
	.venv/bin/relprobe run params/ncg-pretrained.yml --out runs/published-ncg --only 7
	.venv/bin/python scripts/publish.py runs/published --only 1 2 3 4 5
	.venv/bin/python scripts/publish.py runs/published-repair --only 6
	.venv/bin/python scripts/publish.py runs/published-ncg --only 7
	.venv/bin/python scripts/link.py

link: .venv/.installed
	.venv/bin/python scripts/link.py

site: .venv/.installed
	.venv/bin/python scripts/build_site.py

dev: .venv/.installed-dev

.venv/bin/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 14) or sys.exit("make needs Python 3.14 or later: make PYTHON=python3.14")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | .venv/bin/pip
	$(TORCH)
	$(INSTALL) --editable .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | .venv/bin/pip
	$(TORCH)
	$(INSTALL) --editable '.[$*]'
	touch $@ .venv/.installed
