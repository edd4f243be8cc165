# The fuzzers, for run.sh, which sets BUILD and starts this in the repository's root. Kernels take
# minutes to instrument, so they come from that ordinary build, and guard pages watch over them.

CC = clang-19
LAUNCHER = $(CMAKE_C_COMPILER_LAUNCHER)
OUT = $(BUILD)/fuzz
SANITIZE = -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
FLAGS = -std=c11 -D_GNU_SOURCE -O1 -gline-tables-only -ffp-contract=off -MMD -Iinclude -Isrc

listed = $(shell grep -oP -- '-o \K$(1)(?= )' $(BUILD)/compile_commands.json | sed 's|.*CMakeFiles/||')
plain := $(patsubst weft_objects.dir/%.o,src/%,$(call listed,\S*weft_objects\.dir/\S+))
kernels := $(wildcard $(addprefix $(BUILD)/src/cpu/CMakeFiles/,$(call listed,\S+)))
objects = $(patsubst %.c,$(OUT)/%.o,$(1))

library = $(call objects,$(plain)) $(kernels)
drawing = $(call objects,tests/fuzz/draw.c tests/fuzz/draw_weights.c tests/weights/definitions.c)
reader = $(call objects,$(addprefix src/cli/,array.c message.c npy_header.c npy_read.c npy_write.c))

$(OUT)/npy: $(reader)
$(OUT)/weights: $(drawing)
$(OUT)/products: $(drawing) $(OUT)/tests/fuzz/draw_call.o

$(addprefix $(OUT)/,npy weights products): $(OUT)/%: $(OUT)/tests/fuzz/%.o $(library)
	@$(CC) $(SANITIZE) $^ -o $@

# Coverage of the tests' own loops would only slow the search.
$(OUT)/tests/%.o: SANITIZE = -fsanitize=undefined -fno-sanitize-recover=all
$(OUT)/tests/%.o: FLAGS += -Itests -Isrc/cli

$(OUT)/%.o: %.c
	@mkdir -p $(@D)
	@$(LAUNCHER) $(CC) $(FLAGS) $(SANITIZE) -c $< -o $@

-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
