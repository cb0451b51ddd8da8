/* The result of everything that can fail. */
#pragma once

#define TRP_API __attribute__((visibility("default")))
#define TRP_CHECKED __attribute__((warn_unused_result))
#define TRP__INLINE static inline __attribute__((always_inline, unused))

/* Clients see these numbers in error frames, so they never change. */
typedef enum trp_status {
    TRP_OK = 0,
    TRP_UNKNOWN_OPCODE = 1,
    TRP_BAD_MESSAGE = 2,
    TRP_DENIED = 3,
    TRP_NOT_FOUND = 4,
    TRP_TIMED_OUT = 5,
    TRP_OVERLOADED = 6,
    TRP_TOO_LARGE = 7,
    TRP_REPLACED = 8,
    TRP_SHUTTING_DOWN = 9,
    TRP_UNREACHABLE = 10,
    TRP_ALREADY_EXISTS = 11,
    TRP_INVALID_ARGUMENT = 12,
    TRP_FAILED = 13,
    TRP_CANCELLED = 14,
    TRP_DEADLOCK = 15,
    TRP_CANNOT_WAIT = 16,
    TRP_APPLICATION = 1000, /* This and up, to 65535, are the application's own. */
} trp_status;

/* A few lower-case words, such as "timed out". Any thread; the text is static. */
TRP_API const char *trp_status_text(trp_status status);

/* Returns from the calling function unless `expression` gives TRP_OK. */
#define TRP_TRY(expression)                   \
    do {                                      \
        trp_status trp__tried = (expression); \
        if (trp__tried != TRP_OK)             \
            return trp__tried;                \
    } while (0)

/* One line for a person, from calls that set things up. The caller owns it. */
typedef struct trp_error {
    char text[1024];
} trp_error;
