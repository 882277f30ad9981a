PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install run test lint bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# For example: make run ARGS="--preset smoke"
run: $(INSTALLED)
	$(BIN)/airfoilgen run $(ARGS)

test: $(INSTALLED)
	.ci/programs
	PATH="$$PATH:$(CURDIR)/.tools/bin" OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --max-worker-restart 0 $(ARGS)

# mypy cannot follow the mapping of three folders into the package, so it checks a copy in the installed layout.
lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build/typed && mkdir -p build/typed
	cp -r airfoilgen build/typed && cp -r storage tasks flows build/typed/airfoilgen
	cd build/typed && ../../$(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache airfoilgen

bench: $(INSTALLED)
	$(BIN)/python benchmarks/speed.py $(ARGS)
