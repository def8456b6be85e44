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

$(BUILD)/quirky: $(BUILD)/obj/tests/conformance/programs/quirky.o $(BUILD)/libkit.a $(BUILD)/libconform.a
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
	@conformance/scoreboard/make-scoreboard $(BUILD) $(or $(PEERS),$(error Set PEERS: see docs/scoreboard.md)) docs/scoreboard.md

# Apart from `make test`, since it installs a browser.
test-html: all
	@ci/install-packages browser
	@tests/conformance/html-in-browser $(BUILD)
