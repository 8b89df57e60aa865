# make test-services   the live view on real servers under load; needs root
#
# Debian's packages of them are unpacked and not installed, so no system service is set up or started.

SERVER_PACKAGES := postgresql redis-server nginx gunicorn

.PHONY: test-services

bench: export PMUTOP_SERVER_PACKAGES = $(SERVER_PACKAGES)

test-services:
	@.make/packages install build test java
	@$(SUBMAKE) all
	@servers=$$(tests/guest/fetch "$$(dpkg --print-architecture)" host $(SERVER_PACKAGES)) && \
	scraper=$$(tests/guest/fetch "$$(dpkg --print-architecture)" host prometheus systemd) && \
	PMUTOP_SERVERS=$$servers PMUTOP_SCRAPER=$$scraper $(PYTEST) tests/services $(TESTS)
