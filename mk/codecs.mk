# The encoders and their bounds are plain loops, which the compiler can vectorise without changing a result.
PLAIN_LOOP_FLAGS := $(if $(filter -O2,$(CFLAGS)),-O3) -fno-trapping-math
$(BUILD)/obj/reference/codecs/%.o: FILE_FLAGS += $(PLAIN_LOOP_FLAGS)
$(patsubst %,$(BUILD)/obj/validator/diff/%.o,allowance groups rows): FILE_FLAGS += $(PLAIN_LOOP_FLAGS)
