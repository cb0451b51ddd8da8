#include "names.h"

#include <ctype.h>
#include <string.h>

#include "pool.h"

/* protobuf-c avoids those of C++98. */
static const char keywords[] =
    " and and_eq asm auto bitand bitor bool break case catch char class compl const const_cast"
    " continue default delete do double dynamic_cast else enum explicit extern false float for"
    " friend goto if inline int long mutable namespace new not not_eq operator or or_eq private"
    " protected public register reinterpret_cast return short signed sizeof static static_cast"
    " struct switch template this throw true try typedef typeid typename union unsigned using"
    " virtual void volatile wchar_t while xor xor_eq ";

/* No character becomes more than two. */
static char *room_for(const char *name)
{
    return trp__allocate(2 * strlen(name) + 1);
}

static char *snake_case(const char *name, int (*change_case)(int))
{
    char *result = room_for(name), *end = result;
    for (const char *at = name; *at; at++) {
        bool starts_word = at > name && at[-1] != '.' && !isupper(at[-1]) && isupper(*at);
        if (starts_word)
            *end++ = '_';
        if (*at == '.')
            end = stpcpy(end, "__");
        else
            *end++ = (char)change_case(*at);
    }
    return result;
}

const char *trp__struct_name(const char *full_name)
{
    char *result = room_for(full_name), *end = result;
    for (const char *at = full_name; *at; at++) {
        bool starts_word = at == full_name || at[-1] == '.' || at[-1] == '_';
        if (*at == '.')
            end = stpcpy(end, "__");
        else if (*at != '_')
            *end++ = (char)(starts_word ? toupper(*at) : *at);
    }
    return result;
}

const char *trp__initialiser_name(const char *full_name)
{
    return trp__format("%s__INIT", snake_case(full_name, toupper));
}

const char *trp__descriptor_name(const char *full_name)
{
    return trp__format("%s__descriptor", snake_case(full_name, tolower));
}

const char *trp__member_name(const char *field_name)
{
    char *name = trp__format("%s", field_name);
    for (char *at = name; *at; at++)
        *at = (char)tolower(*at);
    return strstr(keywords, trp__format(" %s ", name)) ? trp__format("%s_", name) : name;
}

const char *trp__oneof_name(const char *oneof_name)
{
    return snake_case(oneof_name, tolower);
}

const char *trp__generated_stem(const char *file_name)
{
    const char *extension = strrchr(file_name, '.');
    bool is_proto = extension && strcmp(extension, ".proto") == 0;
    size_t length = is_proto ? (size_t)(extension - file_name) : strlen(file_name);
    return trp__format("%.*s.pb-c", (int)length, file_name);
}
