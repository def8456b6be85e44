# A family of cases, and an operation of the adapter protocol, is one file each.
$(eval $(call table,families,CF_ITEM(%s),$(call stems,conformance/suite/*/cases/*.c)))
$(eval $(call table,operations,CF_ITEM(%s),$(call stems,conformance/suite/*/operations/*.c)))

# Style sheets, scripts and expected texts become C strings: #include "conformance/report/page.css.inc".
EMBEDDED := $(patsubst %,$(BUILD)/gen/%.inc,$(shell find conformance cli -name '*.css' -o -name '*.js' -o -name '*.bash') \
	$(wildcard golden/tokenize.json golden/chat.json))
GENERATED += $(EMBEDDED)
$(EMBEDDED): $(BUILD)/gen/%.inc: %
	@mkdir -p $(@D)
	@sed -e 's/[\\"?]/\\&/g' -e 's/.*/"&\\n"/' $< >$@

# $(call embed_files,NAME,FILES) makes gen/NAME.inc: a row {"PATH", "TEXT"} for each file.
define embed_files
GENERATED += $(BUILD)/gen/$(1).inc
$(BUILD)/gen/$(1).inc: $(2) $(sort $(dir $(2)))
	@mkdir -p $$(@D)
	@for file in $(sort $(2)); do \
		echo "{\"$$$$file\","; sed 's/\r//; s/[\\"?]/\\&/g; s/.*/"&\\n"/' $$$$file; echo '},'; \
	done >$$@
endef
$(eval $(call embed_files,cases,$(wildcard spec/cases/*.txt)))

$(BUILD)/quirky: $(BUILD)/obj/tests/conformance/programs/quirky.o $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -o $@

$(addprefix test/conformance/,driver scoring reports isolation causes): $(BUILD)/quirky

.PHONY: demo case-digests scoreboard test-html

demo:
	@ci/install-packages build demo
	@$(MAKE) all
	@docs/demo $(BUILD)

# After a deliberate change to the cases.
case-digests: all
	$(BUILD)/conform cases --digests >golden/case-digests.txt

scoreboard: all
	@conformance/scoreboard/make-scoreboard $(BUILD) $(or $(PEERS),$(error Set PEERS: see docs/scoreboard.md)) docs/scoreboard.md $(FORMATS)

# Apart from `make test`, since it installs a browser.
test-html: all
	@ci/install-packages browser
	@CONFORM=$(abspath $(BUILD))/conform /usr/bin/python3 -B -m pytest -q --tb=short -p no:cacheprovider tests/browser
