.PHONY: rulings
rulings: $(BUILD)/conform
	$(BUILD)/conform explain rulings >docs/rulings.md
