#include "exchange.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "pool.h"

static void *allocate(void *, size_t size)
{
    return trp__allocate(size);
}

static void keep(void *, void *)
{
}

const Protoc__Request *trp__read_request(void)
{
    char *bytes = nullptr, block[BUFSIZ];
    size_t size = 0;
    FILE *input = open_memstream(&bytes, &size);
    for (size_t count; input && (count = fread(block, 1, sizeof block, stdin)) > 0;)
        fwrite(block, 1, count, input);
    if (!input || fclose(input) != 0 || ferror(stdin))
        err(EXIT_FAILURE, "cannot read the request");

    ProtobufCAllocator pool = {.alloc = allocate, .free = keep};
    const Protoc__Request *request = protoc__request__unpack(&pool, size, (uint8_t *)bytes);
    free(bytes);
    if (!request)
        errx(EXIT_FAILURE, "this is a plugin: run protoc --troupe_out=NAME:DIRECTORY");
    return request;
}

static void write_response(const Protoc__Response *response)
{
    uint8_t *bytes = trp__allocate(protoc__response__get_packed_size(response));
    size_t size = protoc__response__pack(response, bytes);
    if (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0)
        err(EXIT_FAILURE, "cannot write the response");
}

void trp__respond(Protoc__Response__Output **outputs, size_t count)
{
    Protoc__Response response = PROTOC__RESPONSE__INIT;
    response.outputs = outputs;
    response.n_outputs = count;
    write_response(&response);
}

void trp__refuse(const char *format, ...)
{
    Protoc__Response response = PROTOC__RESPONSE__INIT;
    va_list arguments;
    va_start(arguments, format);
    response.error = trp__vformat(format, arguments);
    va_end(arguments);
    write_response(&response);
    exit(EXIT_SUCCESS); /* Any other status tells protoc that the plugin itself is broken. */
}
