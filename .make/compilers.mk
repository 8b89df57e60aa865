# make test-compilers   Go and clang build with our profiles: a later Go than Debian 12's, and Lua

GO_PACKAGE ?= go-nocgo=1.26

.PHONY: test-compilers llvm-tools

llvm-tools:
	@.make/packages install build test compilers

bench: llvm-tools

test-compilers: llvm-tools
	@.make/conda $(CONDA) $(GO_PACKAGE)
	@$(SUBMAKE) all
	@PMUTOP_SKIPS=none PMUTOP_BUILDS_LUA=1 PATH="$(call conda_folder,$(GO_PACKAGE))/bin:$$PATH" \
		$(PYTEST) tests/system/test_compilers.py -k 'test_go_ or builds_lua' $(TESTS)
