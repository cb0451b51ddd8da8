#include "password.h"

#include <sodium.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A hash takes 64 MiB, so the threads bound the memory too. */
TRP_POOL(passwords, .threads = 2, .queue = 256);

TRP_VALUE(Hashing, {
    char *password;
    char hash[crypto_pwhash_STRBYTES]; /* To check against, or else empty, to be filled in. */
});

static trp_status compute(Hashing *job)
{
    if (sodium_init() < 0)
        return TRP_FAILED;
    size_t length = strlen(job->password);
    if (*job->hash)
        return crypto_pwhash_str_verify(job->hash, job->password, length) ? TRP_DENIED : TRP_OK;
    return crypto_pwhash_str_alg(job->hash, job->password, length,
                                 crypto_pwhash_OPSLIMIT_INTERACTIVE,
                                 crypto_pwhash_MEMLIMIT_INTERACTIVE, crypto_pwhash_ALG_ARGON2ID13)
               ? TRP_FAILED
               : TRP_OK;
}

static void forget(Hashing *job)
{
    if (job->password)
        sodium_memzero(job->password, strlen(job->password));
    free(job->password);
}
TRP_JOB(Hashing, passwords, compute, forget);

static trp_status run(Hashing *job, const char *password)
{
    job->password = strdup(password);
    trp_status status = job->password ? trp_run_job(Hashing, job) : TRP_FAILED;
    forget(job);
    return status;
}

trp_status password_hash(const char *password, char **hash)
{
    Hashing job = {};
    TRP_TRY(run(&job, password));
    *hash = trp_format("%s", job.hash);
    return TRP_OK;
}

trp_status password_check(const char *password, const char *hash)
{
    Hashing job = {};
    snprintf(job.hash, sizeof job.hash, "%s", hash ?: "");
    bool is_decoy = !*job.hash;
    TRP_TRY(run(&job, password));
    return is_decoy ? TRP_DENIED : TRP_OK;
}
