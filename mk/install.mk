# make install (PREFIX, LIBDIR, DESTDIR), make uninstall, make dist, make deb, make wheel.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
OBJCOPY ?= objcopy
VERSION := $(shell sed -n 's/.*CF_VERSION "\(.*\)"/\1/p' base/version.h)
SONAME := libconform.so.$(firstword $(subst ., ,$(VERSION)))
SHARED_LIBRARY := libconform.so.$(VERSION)

.PHONY: install uninstall dist deb wheel
all: $(BUILD)/libconform.so

$(BUILD)/libconform.so: $(call objects,$(LIBRARY_SOURCES)) api/exports.map
	@echo "  LD  $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=api/exports.map $(filter %.o,$^) $(LINK_LIBRARIES) -o $@
	@ln -sf libconform.so $(BUILD)/$(SONAME)

# One object whose other names are local, so that they cannot clash with a program's own.
$(BUILD)/libconform.a: $(BUILD)/obj/libconform.o
$(BUILD)/obj/libconform.o: $(call objects,$(LIBRARY_SOURCES))
	@$(CC) -r -nostdlib $^ -o $@
	@$(OBJCOPY) --wildcard --keep-global-symbol='conform_*' $@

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
	packaging/install-docs "$(TO)/share/doc/conform"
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

# pip builds the same wheel, but leaves the libraries to the system.
wheel:
	@ci/install-packages build wheel
	@$(MAKE) all
	@MAKEFLAGS= BUILD=$(BUILD) python3 -B packaging/python/backend.py $(BUILD)

$(BUILD)/obj/conformance/adapters/c/adapter.o $(BUILD)/obj/conformance/adapters/c/adapter.tidy: FILE_FLAGS += -Iapi
$(BUILD)/c-adapter: $(BUILD)/obj/conformance/adapters/c/adapter.o $(BUILD)/libconform.so
	@echo "  LD  $@"
	@$(LINK) $< -L$(BUILD) -lconform '-Wl,-rpath,$$ORIGIN' $(LINK_LIBRARIES) -o $@

test/api/conform: $(BUILD)/c-adapter
