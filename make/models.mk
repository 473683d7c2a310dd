# `make models` checks the protocols' models in models/ with spin.
.PHONY: models

models:
	@ci/install-packages build test
	@bash tests/models/models_test.sh
