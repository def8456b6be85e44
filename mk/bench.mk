# make bench MODEL=FOLDER: see docs/performance.md. Without MODEL it times the kernels alone, with no peer.
PYTHON ?= python3

$(BUILD)/measure: $(call objects,bench/measure.c bench/limits.c) $(ARCHIVES)
$(BUILD)/measure-library: $(call objects,bench/library.c bench/limits.c) $(ARCHIVES)
$(BUILD)/measure $(BUILD)/measure-library:
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -o $@

# So that they never go stale.
run-tests: $(BUILD)/measure $(BUILD)/measure-library

.PHONY: bench
bench: all $(BUILD)/measure $(BUILD)/measure-library
ifdef MODEL
	+@ci/install-packages bench
	+@$(PYTHON) bench/run.py --build $(BUILD) --work $(BUILD)/bench --model $(MODEL) $(BENCH_FLAGS)
else
	+@$(BUILD)/measure limits
	+@$(BUILD)/measure kernels
	@echo "For the tables with peers, name a model: make bench MODEL=FOLDER (see docs/performance.md)"
endif
