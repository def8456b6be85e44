# make install (PREFIX, LIBDIR, DESTDIR), make uninstall, make dist, make deb.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
VERSION := $(shell sed -n 's/.*CF_VERSION "\(.*\)"/\1/p' base/version.h)
SONAME := libconform.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_LIBRARY := libconform.so.$(VERSION)

.PHONY: install uninstall dist deb
all: $(BUILD)/libconform.so

$(BUILD)/libconform.so: $(call objects,$(LIBRARY_SOURCES)) api/exports.map
	@echo "  LD  $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=api/exports.map $(filter %.o,$^) $(LINK_LIBRARIES) -o $@
	@ln -sf libconform.so $(BUILD)/$(SONAME)

TO = $(DESTDIR)$(PREFIX)
TO_LIB = $(DESTDIR)$(LIBDIR)
EXAMPLES = $(shell find conformance/adapters -type f -not -path '*/target/*' -not -path '*/.*' -not -name '*.pyc')

install: all
	install -D $(BUILD)/conform "$(TO)/bin/conform"
	install ci/spec-gate "$(TO)/bin/conform-spec-gate"
	install -D -m 644 -t "$(TO)/include" api/conform.h
	install -D -m 644 -t "$(TO_LIB)" $(BUILD)/libconform.a
	install -m 644 $(BUILD)/libconform.so "$(TO_LIB)/$(SHARED_LIBRARY)"
	ln -sf $(SHARED_LIBRARY) "$(TO_LIB)/$(SONAME)"
	ln -sf $(SONAME) "$(TO_LIB)/libconform.so"
	@sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		-e 's|@PRIVATE@|$(LINK_LIBRARIES) -pthread $(OPENMP_FLAG)|' packaging/conform.pc.in >$(BUILD)/conform.pc
	@$(BUILD)/conform manual >$(BUILD)/conform.1
	@$(BUILD)/conform completion >$(BUILD)/conform.bash
	install -D -m 644 -t "$(TO_LIB)/pkgconfig" $(BUILD)/conform.pc
	install -D -m 644 -t "$(TO)/share/man/man1" $(BUILD)/conform.1
	install -D -m 644 $(BUILD)/conform.bash "$(TO)/share/bash-completion/completions/conform"
	install -D -m 644 -t "$(TO)/share/doc/conform" README.md
	install -D -m 644 -t "$(TO)/share/doc/conform/docs" docs/*.md
	@# So that the pages' links hold.
	ln -sfn ../../conform "$(TO)/share/doc/conform/conformance"
	ln -sfn ../../../include "$(TO)/share/doc/conform/api"
	install -D -m 644 -t "$(TO)/share/conform/schemas" conformance/schemas/*.json
	@for file in $(EXAMPLES:conformance/%=%); do mode=644; [ ! -x conformance/$$file ] || mode=755; \
		install -D -m $$mode conformance/$$file "$(TO)/share/conform/$$file" || exit; done

uninstall:
	rm -f "$(TO)/bin/conform" "$(TO)/bin/conform-spec-gate" "$(TO)/include/conform.h" "$(TO)/share/man/man1/conform.1" \
		"$(TO)/share/bash-completion/completions/conform" "$(TO_LIB)/pkgconfig/conform.pc" \
		$(foreach name,libconform.a libconform.so $(SONAME) $(SHARED_LIBRARY),"$(TO_LIB)/$(name)")
	rm -rf "$(TO)/share/conform" "$(TO)/share/doc/conform"

# Of the last commit.
dist:
	@mkdir -p $(BUILD)
	git archive --prefix=conform-$(VERSION)/ -o $(BUILD)/conform-$(VERSION).tar.gz HEAD

deb:
	@ci/install-packages build deb
	@rm -rf $(BUILD)/deb
	@$(MAKE) --silent install DESTDIR=$(BUILD)/deb PREFIX=/usr LIBDIR=/usr/lib/$$($(CC) -print-multiarch)
	@packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)

$(BUILD)/obj/conformance/adapters/c/adapter.o $(BUILD)/obj/conformance/adapters/c/adapter.tidy: FILE_FLAGS += -Iapi
$(BUILD)/c-adapter: $(BUILD)/obj/conformance/adapters/c/adapter.o $(BUILD)/libconform.so
	@echo "  LD  $@"
	@$(LINK) $< -L$(BUILD) -lconform '-Wl,-rpath,$$ORIGIN' $(LINK_LIBRARIES) -o $@

test/api/conform: $(BUILD)/c-adapter
