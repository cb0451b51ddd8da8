/* Private to io/: the HTTP request that opens a WebSocket. */
#pragma once

#include "io/layer.h"

/* Looks at the request so far, whose last `new_bytes` it has not seen. Once it can tell, it writes
 * the response and opens or breaks the layer. What follows the request then stays in `request`. */
void trp__upgrade_read(struct layer *layer, struct buffer *request, size_t new_bytes,
                       char *const *origins);
