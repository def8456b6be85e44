# The encoders are plain loops over groups of 32, which the compiler can vectorise without changing a result.
$(BUILD)/obj/reference/codecs/%.o: FILE_FLAGS += $(if $(filter -O2,$(CFLAGS)),-O3) -fno-trapping-math
