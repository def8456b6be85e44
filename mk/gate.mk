# The locks of spec/locks/ are built into conform, as C strings.
LOCKS := $(wildcard spec/locks/*.lock)
GENERATED += $(BUILD)/gen/locks.inc

$(BUILD)/gen/locks.inc: $(LOCKS) $(wildcard spec/locks)
	@mkdir -p $(@D)
	@for lock in $(LOCKS); do \
		echo "{\"$$(basename $$lock .lock)\","; sed 's/\r//; s/[\\"?]/\\&/g; s/.*/"&\\n"/' $$lock; echo '},'; \
	done >$@
