PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test test-lowest test-newest lint docs install

demo: $(INSTALLED)
	$(BIN)/polyseme demo

test: $(INSTALLED)
	$(BIN)/python -m pytest --numprocesses 2 --dist loadfile

# torch is named first, or the newest CUDA libraries that FAISS allows would rule out its lowest.
test-lowest: RESOLUTION := --resolution lowest-direct "$$(grep -o 'torch>=[0-9.]*' pyproject.toml)"
test-lowest test-newest: test-%:
	uv venv --clear --python $(PYTHON) $(VENV)-$*
	uv pip install --python $(VENV)-$* $(RESOLUTION) --editable '.[dev]'
	$(VENV)-$*/bin/python -m pytest --numprocesses 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/zensical build --clean --strict

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Polyseme needs Python 3.11 or later. Try: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --constraint constraints.txt --editable '.[dev]'
	touch $@
