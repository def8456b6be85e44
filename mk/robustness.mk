$(BUILD)/starved: $(call objects,tests/cli/programs/starved.c $(CLI_SOURCES)) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $(foreach name,main malloc calloc realloc aligned_alloc free,-Wl,--wrap=$(name)) $^ $(LINK_LIBRARIES) -o $@

test/cli/memory: $(BUILD)/starved

# What `make test` samples, in full: every offset of each small file, and every allocation.
.PHONY: every-byte
every-byte:
	CONFORM_EVERY_BYTE=1 $(MAKE) BUILD=build-sanitized SANITIZE=1 CFLAGS="-O1 -g1" test/validator/every_byte test/cli/memory

# These try each stress case again and again, which takes minutes under sanitizers. conformance/scoring runs them all once.
ifdef SANITIZE
TEST_GROUPS := $(filter-out model/stress model/rounding,$(TEST_GROUPS))
endif
