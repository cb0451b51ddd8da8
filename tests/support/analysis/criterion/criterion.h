/* Stands before Criterion's header, and changes it for clang-tidy alone.
 *
 * Each of Criterion's assertions branches on an option and may go on after failing, so the analyzer
 * would spend its budget on the combinations and not on the test. Here a failure ends the path. */
#pragma GCC system_header
#include_next <criterion/criterion.h>

#ifdef __clang_analyzer__
#undef cr_assert_impl
#define cr_assert_impl(Fail, Condition, ...)                                            \
    do {                                                                                \
        if (!(Condition)) {                                                             \
            char *cr_msg__ = nullptr;                                                   \
            int cr_shifted__ = 0;                                                       \
            CR_EXPAND(CR_INIT_STATS_(cr_msg__, cr_shifted__, CR_VA_TAIL(__VA_ARGS__))); \
            criterion_abort_test();                                                     \
        }                                                                               \
    } while (0)
#endif
