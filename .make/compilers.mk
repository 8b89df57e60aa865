# make test-go   `go build -pgo` with our profile, which takes a later Go than Debian 12's

GO_PACKAGE ?= go-nocgo=1.26

.PHONY: test-go

test-go:
	@.make/conda $(CONDA) $(GO_PACKAGE)
	@$(SUBMAKE) all
	@PMUTOP_SKIPS=none PATH="$(call conda_folder,$(GO_PACKAGE))/bin:$$PATH" \
		$(PYTEST) tests/system/test_compilers.py -k test_go_ $(TESTS)
