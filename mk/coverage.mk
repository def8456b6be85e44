# make golden-reports   regenerate golden/reports/       make mutation   test the suite against changed checks
# make line-coverage    lcov, held to its thresholds     make coverage   all that, as build/coverage/index.html
MEASURED_SOURCES := $(call sources,reference sources validator)
CHECKING_SOURCES := $(shell grep -lE 'CF_(REQUIRE|CHECK|RAISE)\b' $(MEASURED_SOURCES))
RESULTS := $(BUILD)/coverage

$(eval $(call table,golden_reports,"%s"\054,$(call stems,golden/reports/*.txt)))
GENERATED += $(BUILD)/gen/sites.inc
$(BUILD)/gen/sites.inc: $(patsubst %.c,$(BUILD)/gen/sites/%.inc,$(CHECKING_SOURCES))
	@cat $^ >$@

# The preprocessor turns each check into the row {CLAUSE, "file", line}.
SITE_FLAGS := $(foreach kind,BOUND HOLDS,'-DCF_SITE_$(kind)(clause,test)=site{clause,__FILE__,__LINE__}')
$(BUILD)/gen/sites/%.inc: %.c | $(BUILD)/gen/clauses.inc
	@mkdir -p $(@D)
	@$(CC) -E $(SOURCE_FLAGS) $(SITE_FLAGS) $< | sed 's/site{/\n&/g' | sed -n 's/^site\({[^}]*}\).*/\1,/p' >$@

.PHONY: golden-reports mutation line-coverage coverage

golden-reports: $(BUILD)/conform
	@rm -rf $(RESULTS)/golden
	@$< coverage --golden $(RESULTS)/golden
	@rm -rf golden/reports && mv $(RESULTS)/golden golden/reports

# These objects come before the libraries, so the linker takes only the rest from the usual build.
MUTANT_OBJECTS := $(patsubst %.c,$(BUILD)/mutant/obj/%.o,$(CHECKING_SOURCES) conformance/coverage/programs/mutant.c)

$(BUILD)/mutant/obj/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	@$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) -O0 -g0 -include conformance/coverage/programs/mutant.h -MMD -MP -c $< -o $@

$(BUILD)/mutant/conform: $(call objects,$(CLI_SOURCES))
$(BUILD)/mutant/mutation: $(BUILD)/obj/conformance/coverage/programs/mutation.o
$(BUILD)/mutant/conform $(BUILD)/mutant/mutation: $(MUTANT_OBJECTS) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LINK_LIBRARIES) -o $@

# make mutation CLAUSES='p64.blob.*'
CLAUSES ?= *
mutation: $(BUILD)/mutant/mutation
	@mkdir -p $(RESULTS)
	@$< $(RESULTS)/mutants.json '$(CLAUSES)'

# A copy of the usual build, in which only the measured sources are compiled again.
ifdef COUNT_LINES
$(call objects,$(MEASURED_SOURCES)): FILE_FLAGS += --coverage -DCF_COUNT_LINES
LDFLAGS += --coverage
# The first starves the counters of memory too, the next two would take minutes under them, and the others spend their
# time outside the measured folders.
TEST_GROUPS := $(filter-out cli/memory model/stress model/rounding base/% gate/% conformance/driver conformance/reports \
	conformance/example_reader,$(TEST_GROUPS))
endif

line-coverage: all $(BUILD)/tests
	+@ci/line-coverage $(BUILD) $(RESULTS)/lines.info

coverage: mutation line-coverage $(BUILD)/replay
	@$(BUILD)/replay clauses corpus/fuzz >$(RESULTS)/fuzzed.txt
	@$(BUILD)/conform coverage --gaps --mutants $(RESULTS)/mutants.json --lcov $(RESULTS)/lines.info \
		--fuzzed $(RESULTS)/fuzzed.txt --html $(RESULTS)/index.html

-include $(MUTANT_OBJECTS:.o=.d)
