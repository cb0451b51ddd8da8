/* Backtraces. Nothing here allocates or takes a lock, so a signal handler may call it. */
#pragma once

enum {
    MAX_FRAMES = 32
};

/* Innermost first, up to the first null. */
struct backtrace {
    const void *frames[MAX_FRAMES + 1];
};

/* From a signal handler: where the thread was when the signal came. If a damaged stack makes this
 * fault, `backtrace` holds the frames found until then. */
void trp__backtrace_take(struct backtrace *backtrace);

struct code_name {
    char text[256];
};

/* "libworld.so": the file of the program or library that `address` lies in. */
struct code_name trp__file_holding(const void *address);

/* "walk (libworld.so+0x1a2b)", with the offset that addr2line takes. */
struct code_name trp__frame_describe(const void *frame);
