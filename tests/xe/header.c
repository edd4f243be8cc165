/* <weft/xe.h> on the host. The words and dwords here are those that Intel's compiler emits. */
#include <string.h>

#include "broken_messages.h"
#include "support/harness.h"

TEST(block_words_are_the_compilers) {
    static const struct {
        weft_xe_message message;
        weft_xe_block block;
        uint32_t word, dword_7;
    } known[] = {
        {{WEFT_XE_LOAD, 2, 0}, {8, 16, 1}, 0x02400203, 0x0070F},
        {{WEFT_XE_LOAD, 2, 0}, {32, 16, 2}, 0x03F00203, 0x11F0F},
        {{WEFT_XE_LOAD, 1, 0}, {8, 32, 2}, 0x02800003, 0x1071F},
        {{WEFT_XE_LOAD, 4, 0}, {8, 16, 1}, 0x02800403, 0x0070F},
        {{WEFT_XE_LOAD_VNNI, 2, 0}, {16, 16, 1}, 0x02800283, 0x00F0F},
        {{WEFT_XE_LOAD_VNNI, 1, 0}, {32, 16, 1}, 0x02800083, 0x01F0F},
        {{WEFT_XE_LOAD_TRANSPOSED, 4, 0}, {16, 8, 1}, 0x02808403, 0x00F07},
        {{WEFT_XE_STORE, 4, 0}, {8, 16, 1}, 0x02000407, 0x0070F},
        {{WEFT_XE_STORE, 4, WEFT_XE_WRITE_BACK}, {8, 16, 1}, 0x020E0407, 0x0070F},
        {{WEFT_XE_PREFETCH, 2, WEFT_XE_CACHED_CACHED}, {8, 32, 1}, 0x02080203, 0x0071F},
    };
    const weft_xe_tensor tensor = weft_xe_global_tensor(weft_xe_make_surface(0, 64, 1, 64), 0, 0);
    for (int32_t i = 0; i < COUNT_OF(known); i++) {
        CHECK_EQUAL(weft_xe_block_word(known[i].message, known[i].block), known[i].word);
        CHECK_EQUAL(weft_xe_with_block(tensor, known[i].block).dword[7], known[i].dword_7);
    }
}

TEST(rows_pad_to_a_power_of_two_and_blocks_to_a_register) {
    const weft_xe_message load = {WEFT_XE_LOAD, 2, 0}, transposed = {WEFT_XE_LOAD_TRANSPOSED, 4, 0};
    CHECK_EQUAL(weft_xe_data_registers(load, weft_xe_make_block(8, 12, 1)), 4);
    CHECK_EQUAL(weft_xe_data_registers(load, weft_xe_make_block(1, 16, 2)), 2);
    CHECK_EQUAL(weft_xe_data_registers(transposed, weft_xe_make_block(12, 3, 1)), 3);
}

TEST(atomic_words_are_the_compilers) {
    CHECK_EQUAL(weft_xe_atomic_word(WEFT_XE_IADD, 4, 16, 0), 0x0400058C);
    CHECK_EQUAL(weft_xe_atomic_word(WEFT_XE_FADD, 4, 16, 0), 0x04000593);
    CHECK_EQUAL(weft_xe_atomic_word(WEFT_XE_FMAX, 4, 16, WEFT_XE_UNCACHED_UNCACHED), 0x04020596);
    CHECK_EQUAL(weft_xe_atomic_word(WEFT_XE_IADD, 2, 32, 0), 0x08000B8C);
    CHECK_EQUAL(weft_xe_atomic_word(WEFT_XE_IADD, 8, 1, 0), 0x0200078C);
}

TEST(a_global_tensor_is_filled_moved_and_read_back) {
    const weft_xe_surface surface = {0x1234567800000040, 1 << 24, 7, 1 << 24};
    const weft_xe_block block = {32, 16, 2};
    const weft_xe_tensor t =
        weft_xe_moved(weft_xe_with_block(weft_xe_global_tensor(surface, 4, 2), block), -6, 3);
    const uint32_t expected[16] = {0x40, 0x12345678, 0xFFFFFF, 6, 0xFFFFFF, 0xFFFFFFFE, 5, 0x11F0F};
    CHECK(memcmp(t.dword, expected, sizeof expected) == 0);

    const weft_xe_surface found = weft_xe_global_surface(t);
    const weft_xe_block found_block = weft_xe_block_of(t);
    CHECK(memcmp(&found, &surface, sizeof surface) == 0 &&
          memcmp(&found_block, &block, sizeof block) == 0);
    CHECK(weft_xe_x(t) == -2 && weft_xe_y(t) == 5);
}

TEST(a_local_tensor_is_filled_moved_and_read_back) {
    const weft_xe_surface surface = {256, 40, 7, 48};
    const weft_xe_tensor t = weft_xe_moved(weft_xe_local_tensor(surface, 4, 2), 1, -3);
    const uint32_t expected[16] = {256, 0, 40, 7, 48, 5, 0xFFFFFFFF};
    CHECK(memcmp(t.dword, expected, sizeof expected) == 0);
    const weft_xe_surface found = weft_xe_local_surface(t);
    CHECK(memcmp(&found, &surface, sizeof surface) == 0);
    CHECK(weft_xe_x(t) == 5 && weft_xe_y(t) == -1);
}

TEST(each_limit_of_a_block_message_is_named) {
    bool seen[WEFT_XE_LIMIT_COUNT] = {false};
    for (const attempt *a = attempts; a < attempts + COUNT_OF(attempts); a++) {
        const weft_xe_tensor tensor =
            weft_xe_with_block(weft_xe_global_tensor(a->surface, a->x, 0), a->block);
        const weft_xe_limit found = weft_xe_check(tensor, a->message);
        if (found != a->broken)
            FAIL("attempt %d: \"%s\", not \"%s\"", (int)(a - attempts), weft_xe_limit_text(found),
                 weft_xe_limit_text(a->broken));
        seen[found] = true;
    }
    for (int32_t limit = 0; limit < WEFT_XE_ATOMIC_OPERATION; limit++)
        CHECK(seen[limit]);
    CHECK(strstr(weft_xe_limit_text(WEFT_XE_PITCH_MULTIPLE), "multiple of 16"));
}

TEST(each_limit_of_an_atomic_is_named) {
    CHECK_EQUAL(weft_xe_check_atomic(WEFT_XE_FMAX, 2, 32, 2, 2), WEFT_XE_WITHIN_LIMITS);
    CHECK_EQUAL(weft_xe_check_atomic(13, 4, 16, 0, 0), WEFT_XE_ATOMIC_OPERATION);
    CHECK_EQUAL(weft_xe_check_atomic(WEFT_XE_IADD, 1, 16, 0, 0), WEFT_XE_ATOMIC_ELEMENT);
    CHECK_EQUAL(weft_xe_check_atomic(WEFT_XE_IADD, 4, 12, 0, 0), WEFT_XE_ATOMIC_LANES);
    CHECK_EQUAL(weft_xe_check_atomic(WEFT_XE_IADD, 4, 16, 3, 0), WEFT_XE_ATOMIC_CACHE);
    CHECK_EQUAL(weft_xe_check_atomic(WEFT_XE_IADD, 8, 16, 0, 4), WEFT_XE_ATOMIC_ALIGNMENT);
}
