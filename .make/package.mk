# make uninstall   remove what `make install` put below PREFIX and DESTDIR
# make dist        build/pmutop-VERSION.tar.gz, of the last commit
# make deb         build/pmutop_VERSION_ARCH.deb

# Distributions that set their own level of fortification keep it.
HARDENING := $(if $(SANITIZE)$(findstring FORTIFY,$(CPPFLAGS) $(CFLAGS)),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2) \
	-fstack-protector-strong -fstack-clash-protection
SOURCE_FLAGS += $(HARDENING)
$(OBJECTS): SOURCE_FLAGS += -fPIE
$(BUILD)/pmutop: override LDFLAGS += -pie -Wl,-z,relro,-z,now,-z,noexecstack

DATADIR ?= $(PREFIX)/share
STAGE := $(abspath $(BUILD))/stage

.PHONY: install-manuals install-service uninstall dist deb

install: install-manuals install-service

install-service:
	install -d $(DESTDIR)$(PREFIX)/lib/systemd/system $(DESTDIR)$(PREFIX)/lib/sysusers.d
	sed 's|/usr/bin/|$(BINDIR)/|' doc/systemd/pmutop.service >$(DESTDIR)$(PREFIX)/lib/systemd/system/pmutop.service
	echo 'g pmutop -' >$(DESTDIR)$(PREFIX)/lib/sysusers.d/pmutop.conf
	chmod 644 $(DESTDIR)$(PREFIX)/lib/systemd/system/pmutop.service $(DESTDIR)$(PREFIX)/lib/sysusers.d/pmutop.conf

install-manuals: $(BUILD)/pmutop
	@.make/manuals $< $(BUILD)/man $(DATADIR)/doc/pmutop
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/man/man1 $(BUILD)/man/*.1
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/doc/pmutop README.md
	install -D -m 644 -t $(DESTDIR)$(DATADIR)/doc/pmutop/doc doc/*.md doc/*.png
	install -D -m 644 doc/completion/pmutop.bash $(DESTDIR)$(DATADIR)/bash-completion/completions/pmutop
	install -D -m 644 doc/completion/_pmutop $(DESTDIR)$(DATADIR)/zsh/site-functions/_pmutop

# An installation into an empty folder tells which files there are.
uninstall:
	@rm -rf $(STAGE)
	@$(SUBMAKE) --silent install DESTDIR=$(STAGE)
	cd $(STAGE) && find . ! -type d -exec rm -f '$(DESTDIR)/{}' \;
	cd $(STAGE) && find . -depth -type d -path '*pmutop*' -exec rmdir --ignore-fail-on-non-empty '$(DESTDIR)/{}' \; 2>/dev/null
	@rm -rf $(STAGE)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=pmutop-$(VERSION)/ -o $(BUILD)/pmutop-$(VERSION).tar.gz HEAD

deb:
	@.make/packages install build deb
	@rm -rf $(STAGE)
	@$(SUBMAKE) --silent install DESTDIR=$(STAGE) PREFIX=/usr
	@.make/deb $(STAGE) $(VERSION) $(BUILD)
	@rm -rf $(STAGE)
