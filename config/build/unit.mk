# Builds the cmocka programs under ASan and UBSan. test/run-unit.mjs runs this from the root with:
#   SOURCES   the code under test and the support files
#   TOLERANT  "-" to leave out a source that does not compile
#   WERROR    "-Werror" or nothing
# libuv and SQLite are the system's: Node's libuv cannot be linked, and SQLite is slow to compile.

OUT := build/unit
OBJECTS := $(SOURCES:%.c=$(OUT)/obj/%.o)
SELF := $(lastword $(MAKEFILE_LIST))

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
FLAGS := -std=c11 -D_GNU_SOURCE -DQS_ARENA_BLOCK=0 -Inative -isystem deps/cjson -g -O1 -pthread $(SANITIZE)
WARNINGS := -Wall -Wextra $(WERROR)

.SECONDARY:

$(OUT)/%_test: $(OUT)/obj/test/unit/%_test.o $(OUT)/tested.a
	$(CC) $(FLAGS) -o $@ $^ -lcmocka -luv -lsqlite3 -lm

# A folder's time stamp changes when a source is removed from it.
$(OUT)/tested.a: $(OBJECTS) $(sort $(dir $(SOURCES)))
	rm -f $@
	$(AR) qcs $@ $$(ls $(OBJECTS) 2>/dev/null)

$(OUT)/obj/deps/%.o: WARNINGS := -w

# The old object goes first, so that a failed compilation cannot leave stale code to be tested.
$(OUT)/obj/%.o: %.c $(SELF)
	mkdir -p $(@D) && rm -f $@
	$(TOLERANT)$(CC) $(FLAGS) $(WARNINGS) -MMD -MP -c -o $@ $<

-include $(OBJECTS:.o=.d) $(wildcard $(OUT)/obj/test/unit/*_test.d)
