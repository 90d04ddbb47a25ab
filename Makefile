PYTHON ?= python3
BIN := .venv/bin
CORPUS ?= sample_audio/song.clean.wav

.PHONY: setup demo test lint bench fuzz clean

setup: .venv/installed

# On Linux, plain `torch` brings several GB of CUDA libraries, so ask for the CPU build by name.
TORCH := $(shell grep -o 'torch==[0-9.]*' pyproject.toml)$(if $(filter Linux,$(shell uname)),+cpu)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	if $(BIN)/pip install --quiet '$(TORCH)'; then $(BIN)/pip install --quiet --editable '.[training]'; \
	else echo 'pip found no $(TORCH), so the tests of training will be skipped. See docs/training.md.'; fi
	$(BIN)/python -m compileall -q restore_cli
	touch $@ .venv/runnable

# Without the tools for development, which take longer to install than the demo takes to run.
.venv/runnable: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

demo: .venv/runnable
	@$(BIN)/python -m sample_audio.demo demo

test: lint
	$(BIN)/pytest -n auto

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# ONLY="gaps clicks" picks sections; NOISE=folder adds recorded noise, and TRANSFERS=folder real transfers.
bench: setup
	$(BIN)/pip install --quiet --editable '.[bench]'
	$(BIN)/python -m benchmarks "$(CORPUS)" $(if $(NOISE),--noise "$(NOISE)") $(if $(TRANSFERS),--transfers "$(TRANSFERS)") $(ONLY)

fuzz: setup
	$(BIN)/pip install --quiet atheris
	$(BIN)/python -m tests.fuzz

clean:
	rm -rf .venv demo
