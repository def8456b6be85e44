# make lint FILES="a.c b.h" looks at those files only; make format rewrites them.
FILES ?= $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h' 2>/dev/null)
LINTED := $(wildcard $(filter %.c %.h,$(FILES)))

.PHONY: lint format lint-format
lint: lint-format $(patsubst %.c,$(BUILD)/obj/%.tidy,$(filter %.c,$(LINTED)))

format:
	@clang-format -i $(LINTED)

lint-format:
	@clang-format --dry-run --Werror $(LINTED) </dev/null

$(BUILD)/obj/tests/%.tidy: FILE_FLAGS += -DCF_BUILD_DIR='"$(BUILD)"'
$(BUILD)/obj/kernels/%.tidy: FILE_FLAGS += -fopenmp

# Deep analysis of every file would take most of CI's time.
$(BUILD)/obj/%.tidy: %.c FORCE | tables
	@clang-tidy --quiet $< -- $(SOURCE_FLAGS) $(FILE_FLAGS) -Werror -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang mode=shallow,max-nodes=20000
