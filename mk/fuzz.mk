# make fuzz       a short campaign: FUZZ_SECONDS for each of FUZZ_TARGETS, under FUZZ_ENGINE (libfuzzer or afl)
# make fuzz-proof show that the fuzzers notice when a bounds check is missing
# make fuzzers    only the programs that a campaign needs
FUZZ_SECONDS ?= 5
FUZZ_ENGINE ?= libfuzzer

$(eval $(call table,targets,CF_ITEM(%s),$(call stems,fuzz/targets/*.c)))
FUZZ_OBJECTS := $(call objects,$(call sources,fuzz))
FUZZ_LINKED = $(FUZZ_OBJECTS) $(ARCHIVES)

.PHONY: fuzz fuzz-proof fuzzers fuzzers-libfuzzer fuzzers-afl test/corpus
run-tests: test/corpus
test/corpus: $(BUILD)/replay
	@$(BUILD)/replay test corpus/fuzz 2>&1

$(BUILD)/replay: $(BUILD)/obj/fuzz/programs/replay.o $(FUZZ_LINKED)
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -o $@

$(BUILD)/afl-mutator.so: $(BUILD)/obj/fuzz/programs/afl_mutator.o $(FUZZ_LINKED)
	@echo "  LD  $@"
	@$(LINK) -shared $^ $(LINK_LIBRARIES) -o $@

$(BUILD)/mutant/obj/%.o: CPPFLAGS += $(FEEDBACK)
$(BUILD)/mutant/fuzzer: $(BUILD)/obj/fuzz/programs/site_switch.o $(MUTANT_OBJECTS)
$(BUILD)/fuzzer $(BUILD)/mutant/fuzzer: $(BUILD)/obj/fuzz/programs/engine.o $(FUZZ_LINKED)
	@echo "  LD  $@"
	@$(LINK) -fsanitize=fuzzer $(filter %.o,$^) $(filter %.a,$^) $(LINK_LIBRARIES) -o $@

# Each engine has a build of its own, from the same sources. The mutators give libFuzzer no feedback.
# AFL++ uses LLVM's own instrumentation, since that of version 4.04 crashes on vectorised loops.
ENGINE_BUILD = SANITIZE=1 OPENMP=0 WERROR= CFLAGS='-O1 -gline-tables-only -Wno-pass-failed'
LIBFUZZER_BUILD = $(ENGINE_BUILD) CC=clang FEEDBACK=-fsanitize=fuzzer-no-link BUILD=$(BUILD)/libfuzzer
$(BUILD)/obj/%.o: FILE_FLAGS += $(if $(filter fuzz/% conformance/fuzz/% conformance/formats/%,$<),,$(FEEDBACK))

fuzzers: fuzzers-libfuzzer fuzzers-afl
fuzzers-libfuzzer: $(BUILD)/replay
	@ci/install-packages build fuzz
	@$(MAKE) $(LIBFUZZER_BUILD) $(BUILD)/libfuzzer/fuzzer
fuzzers-afl: fuzzers-libfuzzer $(BUILD)/afl-mutator.so
	@AFL_QUIET=1 AFL_LLVM_INSTRUMENT=LLVMNATIVE AFL_DONT_OPTIMIZE=1 $(MAKE) $(ENGINE_BUILD) CC=afl-clang-fast BUILD=$(BUILD)/afl $(BUILD)/afl/fuzzer

fuzz: fuzzers-$(FUZZ_ENGINE)
	@BUILD=$(BUILD) fuzz/campaign --engine $(FUZZ_ENGINE) --seconds $(FUZZ_SECONDS) $(FUZZ_TARGETS)
	@BUILD=$(BUILD) fuzz/report $(BUILD)/campaign

fuzz-proof: fuzzers-libfuzzer
	@$(MAKE) $(LIBFUZZER_BUILD) $(BUILD)/libfuzzer/mutant/fuzzer
	@BUILD=$(BUILD) fuzz/prove

test/fuzz/campaign: $(BUILD)/quirky
