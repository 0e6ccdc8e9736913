# `sam build` calls these in a copy of this folder.
PYTHON ?= python3

build-CoreLayer:
	$(PYTHON) build.py core "$(ARTIFACTS_DIR)"

build-LlmLayer:
	$(PYTHON) build.py llm "$(ARTIFACTS_DIR)"
