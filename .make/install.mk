# make install   the program, the libraries, their headers and pkg-config files; PREFIX=, DESTDIR=

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
# The program looks for it here, relative to itself.
WRAPPERDIR = $(BINDIR)/../lib/pmutop

# $(call pkg_config_file,NAME,DESCRIPTION,INCLUDE FOLDER,LAST LINE)
pkg_config_file = printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: $1' \
	'Description: $2' 'Version: $(VERSION)' 'Cflags: -I$${includedir}$3' 'Libs: -L$${libdir} -l$1' '$4' \
	>'$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc' && chmod 644 '$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc'

.PHONY: install install-program install-libraries

install: install-program install-libraries

install-program: all
	install -D $(BUILD)/pmutop '$(DESTDIR)$(BINDIR)/pmutop'
	$(if $(MPI_WRAPPER),install -D -m 644 -t '$(DESTDIR)$(abspath $(WRAPPERDIR))' $(MPI_WRAPPER))

install-libraries: all
	install -d '$(DESTDIR)$(LIBDIR)/pkgconfig'
	install -m 644 $(SHARED_LIBRARIES:=.$(ABI)) $(STATIC_LIBRARIES) '$(DESTDIR)$(LIBDIR)'
	cp -Pf $(SHARED_LIBRARIES) '$(DESTDIR)$(LIBDIR)'
	install -D -m 644 src/lib/pmutop.h '$(DESTDIR)$(INCLUDEDIR)/pmutop.h'
	install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/pmutop-papi' $(PAPI_HEADERS) $(FORTRAN_HEADERS)
	@$(call pkg_config_file,pmutop,Counts events from inside a program,,Libs.private: -ljansson -lpfm -lm -pthread)
	@$(call pkg_config_file,pmutop-papi,The PAPI interface on libpmutop,/pmutop-papi,Requires.private: pmutop)
