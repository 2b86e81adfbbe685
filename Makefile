PYTHON ?= python3
BIN := .venv/bin
PEERS := .venv/peer-models
TRUNKS := .venv/trunks
OPENID := .venv/openid

.PHONY: demo test lint bench wheel-check

demo: $(BIN)/unmask
	$(BIN)/unmask demo

test: .venv/dev $(PEERS) $(TRUNKS) $(if $(shell command -v npm),$(OPENID))
	$(if $(ARGS),tests/loopback-only,tests/all) $(BIN)/pytest $(ARGS)

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: $(PEERS)
	$(BIN)/unmask bench --baseline $(PEERS)

wheel-check: .venv/dev
	.ci/check-wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

$(BIN)/unmask: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

$(PEERS): tests/peer_models.py | .venv/dev
	$(BIN)/python tests/peer_models.py $@
	touch $@

$(TRUNKS): tests/trunks.py | .venv/dev
	$(BIN)/python -m tests.trunks $@
	touch $@

$(OPENID): | .venv/dev
	npm install --silent --no-audit --no-fund --no-update-notifier --ignore-scripts --prefix $@ oidc-provider@8
