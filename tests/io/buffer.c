#include "io/buffer.h"

#include "rig.h"

TestSuite(buffer, .timeout = 120);

Test(buffer, memory_follows_the_bytes_held)
{
    enum {
        BURST = 1 << 20
    };
    struct buffer buffer = {};
    pattern_fill(buffer_append(&buffer, BURST), BURST, 0);
    trp__buffer_consume(&buffer, BURST - 3);
    pattern_check(buffer_bytes(&buffer), 3, BURST - 3);
    cr_assert_leq(buffer.capacity, 512);
    trp__buffer_consume(&buffer, 3);
    cr_assert_null(buffer.memory);
}

Test(buffer, copying_is_linear_in_the_bytes_appended)
{
    enum {
        STEPS = 300000
    };
    struct buffer buffer = {};
    size_t appended = 0, consumed = 0, copied = 0;
    /* It grows, holds steady and drains, a third of the time each. */
    for (size_t step = 0; step < STEPS; step++) {
        const uint8_t *memory = buffer.memory;
        pattern_fill(buffer_append(&buffer, 10), 10, appended);
        appended += 10;
        size_t taken = 5 + step / (STEPS / 3) * 5;
        pattern_check(buffer_bytes(&buffer), taken, consumed);
        trp__buffer_consume(&buffer, taken);
        consumed += taken;
        copied += buffer.memory == memory ? 0 : buffer_size(&buffer);
    }
    cr_assert_null(buffer.memory);
    cr_assert_leq(copied, 3 * appended);
}
