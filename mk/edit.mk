# Conform again, with the calls that grow a file in place made to fail or to kill it.
$(BUILD)/faulty: $(call objects,tests/edit/programs/faulty.c $(CLI_SOURCES)) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) -Wl,--wrap=pwrite,--wrap=fsync,--wrap=flock $^ $(LINK_LIBRARIES) -o $@

test/edit/append test/edit/outputs: $(BUILD)/faulty
