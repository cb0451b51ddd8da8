/* In place of secure.c, in a build without TLS. The workload that needs it is not listed then. */
#include <stdlib.h>

#include "harness/secure.h"

void bench_certificate_write(const char *)
{
    abort();
}

struct secure *bench_secure_open(int)
{
    return nullptr;
}

void bench_secure_free(struct secure *)
{
}

const void *bench_secure_seal(struct secure *, const void *bytes, size_t *)
{
    return bytes;
}

const void *bench_secure_unseal(struct secure *secure, const void *bytes, size_t *size)
{
    return bench_secure_seal(secure, bytes, size);
}
