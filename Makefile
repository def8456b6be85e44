# make        build/conform and libconform        make demo   a short tour
# make test   the tests                           make lint   the linters
# Settings: CC, CFLAGS, BUILD (the folder), OPENMP=0, SANITIZE=1, WERROR=1. Further targets are in mk/.

BUILD ?= build
CFLAGS ?= -O2 -g
OPENMP ?= 1
PKG_CONFIG ?= pkg-config
LIBRARIES := libcjson libisal libcrypto libpcre2-8 libutf8proc

ifeq ($(MAKELEVEL)$(filter -j%,$(MAKEFLAGS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory --output-sync=target
.DELETE_ON_ERROR:
.DEFAULT_GOAL := all

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla -Wundef -Wpointer-arith
SOURCE_FLAGS = -std=c17 -D_GNU_SOURCE -I. -I$(BUILD)/gen $(WARNINGS) $(CPPFLAGS)
CODE_FLAGS = -fPIC -fvisibility=hidden -ffp-contract=off -fno-math-errno -pthread $(if $(WERROR),-Werror) \
	$(if $(SANITIZE),$(SANITIZER_FLAGS)) $(CFLAGS)
SANITIZER_FLAGS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
OPENMP_FLAG := $(if $(filter 1,$(OPENMP)),-fopenmp)
LINK = $(CC) $(CODE_FLAGS) $(OPENMP_FLAG) $(LDFLAGS) -Wl,--as-needed
LINK_LIBRARIES = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -lm $(LDLIBS)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c' -not -path '*/adapters/*' -not -path '*/programs/*'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

LIBRARY_SOURCES := $(call sources,base spec reference kernels sources validator api)
KIT_SOURCES := $(call sources,producer conformance)
CLI_SOURCES := $(call sources,cli)
TEST_SOURCES := $(call sources,tests)
TEST_GROUPS := $(patsubst tests/%.c,%,$(filter-out tests/support/%,$(TEST_SOURCES)))
# What our own programs link. Other people link libconform: see mk/install.mk.
ARCHIVES := $(BUILD)/libkit.a $(BUILD)/libcore.a

# Tables made of one file for each row. $(call table,NAME,FORMAT,WORDS) keeps gen/NAME.inc up to date.
define table
GENERATED += $(BUILD)/gen/$(1).inc
$(BUILD)/gen/$(1).inc: FORCE
	@mkdir -p $$(@D); for row in $(sort $(3)); do printf '$(2)\n' $$$$row; done >$$@.new
	@if cmp -s $$@.new $$@; then rm $$@.new; else mv $$@.new $$@; fi
endef
stems = $(basename $(notdir $(wildcard $(1))))
$(eval $(call table,commands,CF_ITEM(%s),$(call stems,cli/commands/*.c)))

# Fragments may add tables, change the lists above, add to `all` and `run-tests`, and set FILE_FLAGS.
include $(wildcard mk/*.mk)

$(BUILD)/obj/kernels/%.o: FILE_FLAGS += $(OPENMP_FLAG)
$(BUILD)/obj/tests/%.o: FILE_FLAGS += -DCF_BUILD_DIR='"$(BUILD)"'

.PHONY: all tables test run-tests clean FORCE
tables: $(GENERATED)
all: $(BUILD)/conform $(BUILD)/libconform.a

# One line that says what to install, in place of a compiler's complaints.
$(BUILD)/gen/can-build:
	@packaging/require-build-tools '$(firstword $(CC))' '$(PKG_CONFIG)'
	@mkdir -p $(@D); touch $@

$(BUILD)/obj/%.o: %.c | $(BUILD)/gen/can-build $(GENERATED)
	@mkdir -p $(@D)
	@echo "  CC  $<"
	@$(CC) $(SOURCE_FLAGS) $(CODE_FLAGS) $(FILE_FLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libcore.a: $(call objects,$(LIBRARY_SOURCES))
$(BUILD)/libkit.a: $(call objects,$(KIT_SOURCES))
$(BUILD)/%.a:
	@rm -f $@; $(AR) qcs $@ $^

$(BUILD)/conform: $(call objects,$(CLI_SOURCES)) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -o $@

$(BUILD)/tests: $(call objects,$(TEST_SOURCES)) $(ARCHIVES)
	@echo "  LD  $@"
	@$(LINK) $^ $(LINK_LIBRARIES) -lcmocka -o $@

test:
	@ci/install-packages build test
	@$(MAKE) run-tests

run-tests: $(addprefix test/,$(TEST_GROUPS))

# One group: make test/base/json
test/%: $(BUILD)/tests all
	@$(BUILD)/tests $* 2>&1

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
