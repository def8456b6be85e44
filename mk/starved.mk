$(BUILD)/starved: $(call objects,tests/cli/programs/starved.c $(CLI_SOURCES)) $(BUILD)/libkit.a $(BUILD)/libconform.a
	@echo "  LD  $@"
	@$(LINK) $(foreach name,main malloc calloc realloc free,-Wl,--wrap=$(name)) $^ $(LINK_LIBRARIES) -o $@

test/cli/memory: $(BUILD)/starved
