#include "pool.h"

#include <obstack.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define obstack_chunk_alloc malloc
#define obstack_chunk_free free

/* An obstack ends the process with a message when memory runs out. */
static struct obstack *pool(void)
{
    static struct obstack obstack;
    if (!obstack.chunk)
        obstack_init(&obstack);
    return &obstack;
}

void *trp__allocate(size_t size)
{
    return memset(obstack_alloc(pool(), (int)size), 0, size);
}

char *trp__vformat(const char *format, va_list arguments)
{
    obstack_vprintf(pool(), format, arguments);
    obstack_1grow(pool(), '\0');
    return obstack_finish(pool());
}

char *trp__format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = trp__vformat(format, arguments);
    va_end(arguments);
    return text;
}
