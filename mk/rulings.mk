# The text files of clauses and rulings become rows for C.
GENERATED += $(BUILD)/gen/clauses.inc $(BUILD)/gen/rulings.inc
$(BUILD)/gen/clauses.inc: $(sort $(wildcard spec/clauses/*.txt)) spec/clauses
$(BUILD)/gen/rulings.inc: spec/rulings.txt
$(BUILD)/gen/clauses.inc $(BUILD)/gen/rulings.inc: spec/rows.awk
	@mkdir -p $(@D)
	@LC_ALL=C awk -f spec/rows.awk $(filter %.txt,$^) >$@

.PHONY: rulings
rulings: $(BUILD)/conform
	$(BUILD)/conform explain rulings >docs/rulings.md
