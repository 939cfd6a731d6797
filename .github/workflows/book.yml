# Test every change, and deploy the published book from main.
# Once, in the repository's settings: Pages > Source > GitHub Actions.
name: Book

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install torch without CUDA
        run: |
          make .venv/bin/pip
          pipx run uv pip install --python .venv/bin/python --torch-backend cpu \
            --constraint constraints.txt torch
      - name: Point the Colab buttons at this repository
        run: |
          make link
          git diff --quiet || echo "::warning::The committed notebooks do not install from this repository. Run 'make link' and commit."
      - name: Lint, test, and build the sample and the published book
        run: .ci/run
      - uses: actions/upload-pages-artifact@v4
        with:
          path: _build/html

  deploy:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: test
    runs-on: ubuntu-latest
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
