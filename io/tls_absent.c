/* In place of tls.c, in a build without TLS. No `struct tls` can be made. */
#include "io/layer.h"
#include "io/tls.h"
#include "scheduler/base.h"

trp_status trp__tls_for_client(const char *, struct tls **, trp_error *error)
{
    return trp__fail(error, TRP_INVALID_ARGUMENT, LEFT_OUT("TLS"));
}

trp_status trp__tls_for_server(const char *chain_file, const char *, struct tls **tls,
                               trp_error *error)
{
    return trp__tls_for_client(chain_file, tls, error);
}

trp_status trp__tls_for_peers(const uint8_t key[TLS_KEY_BYTES], struct tls **tls, trp_error *error)
{
    (void)key;
    return trp__tls_for_client(nullptr, tls, error);
}

trp_status trp__tls_check_dates(struct tls *, trp_error *)
{
    return TRP_OK;
}

void trp__tls_set_clock(struct tls *, const struct clock *)
{
}

struct tls *trp__tls_share(struct tls *tls)
{
    return tls;
}

void trp__tls_release(struct tls *)
{
}

struct layer *trp__tls_layer(struct tls *, const char *)
{
    trp__panic(LEFT_OUT("TLS"));
}
