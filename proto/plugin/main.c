/* protoc-gen-troupe: turns a module's .proto files into the code that message.h describes. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "emit.h"
#include "exchange.h"
#include "pool.h"

static Protoc__Response__Output *generate(const struct schema *schema, const char *extension,
                                          void (*emit)(FILE *, const struct schema *))
{
    char *content = nullptr;
    size_t size = 0;
    FILE *out = open_memstream(&content, &size);
    if (out)
        emit(out, schema);
    if (!out || fclose(out) != 0)
        err(EXIT_FAILURE, "cannot hold the output");

    Protoc__Response__Output *output = trp__allocate(sizeof *output);
    protoc__response__output__init(output);
    output->name = trp__format("%s.troupe.%s", schema->name, extension);
    output->content = trp__format("%s", content);
    free(content);
    return output;
}

int main(int argc, char **argv)
{
    /* protoc passes no arguments, so this is a person. */
    if (argc > 1) {
        bool asks = strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0;
        fputs("Usage: protoc --troupe_out=NAME:DIRECTORY FILE.proto...\n\n"
              "A plugin that protoc runs. In CMake, troupe_add_module does that for you.\n",
              asks ? stdout : stderr);
        return asks ? EXIT_SUCCESS : 2;
    }
    struct schema schema = trp__read_schema(trp__read_request());
    Protoc__Response__Output *outputs[] = {
        generate(&schema, "h", trp__emit_header),
        generate(&schema, "c", trp__emit_source),
        generate(&schema, "list", trp__emit_file_list),
    };
    trp__respond(outputs, sizeof outputs / sizeof *outputs);
    return EXIT_SUCCESS;
}
