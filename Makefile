PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install gpu gpu-check demo test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# The two builds share their files, so both go before one comes back.
gpu: install
	$(BIN)/python -m pip uninstall --yes faiss-cpu faiss-gpu
	$(BIN)/python -m pip install --constraint constraints.txt faiss-gpu

# make gpu-check DATA=path/to/a/data/set
gpu-check: install
	$(BIN)/python -c 'import sys, torch; sys.exit(0 if torch.cuda.is_available() else "torch finds no CUDA device")'
	$(BIN)/python -m pytest -m gpu
	$(BIN)/python -m pip install --quiet --constraint constraints.txt 'model2vec[distill]' sentence-transformers
	$(BIN)/python -m benchmarks.speed $(DATA) --device cuda
	$(BIN)/python -m benchmarks.gpu_search $(DATA)

demo: install
	$(BIN)/shelfvec demo

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
