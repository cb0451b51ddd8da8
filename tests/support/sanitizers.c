/* Linked into every test: makes each sanitizer report fail the run, however it is started. */

#define HOOK __attribute__((visibility("default")))

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers choose these names. */
HOOK const char *__asan_default_options(void)
{
    /* Criterion shows a leaking test as passed unless the report aborts. */
    return "abort_on_error=1:detect_stack_use_after_return=1";
}

HOOK const char *__ubsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1:print_stacktrace=1";
}

HOOK const char *__tsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */

#ifdef __SANITIZE_THREAD__
/* Criterion maps its arena at an address drawn from rand_r, and TSan aborts unless that address
 * is in its application range. */
HOOK int rand_r(unsigned *seed)
{
    static _Atomic int draws;
    (void)seed;
    return 0x350000 + draws++ % 0x4000;
}
#endif
