# make bench MODEL=FOLDER: see docs/performance.md. Without MODEL it times the kernels alone, with no peer.
PYTHON ?= python3

$(BUILD)/measure: $(call objects,bench/measure.c bench/limits.c) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -o $@

# So that it never goes stale.
run-tests: $(BUILD)/measure

.PHONY: bench
bench: all $(BUILD)/measure
ifdef MODEL
	+@ci/install-packages bench
	+@$(PYTHON) bench/run.py --build $(BUILD) --work $(BUILD)/bench --model $(MODEL) $(BENCH_FLAGS)
else
	+@$(BUILD)/measure limits
	+@$(BUILD)/measure kernels
	@echo "For the tables with peers, name a model: make bench MODEL=FOLDER (see docs/performance.md)"
endif
