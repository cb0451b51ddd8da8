#include "table.h"

#include <stdarg.h>
#include <string.h>
#include <uniwidth.h>

#include "scheduler/base.h"

enum {
    COLUMNS_MAX = 16,
    GAP = 2,
};

void table_add(json_t *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(table, json_vsprintf(format, arguments));
    va_end(arguments);
}

/* Widens the columns to fit the row, and then prints it if `out` is not null. */
static void lay_out(const char *row, int widths[COLUMNS_MAX], FILE *out)
{
    int owed = 0; /* Spaces, which are written only if something follows them. */
    for (size_t i = 0; i < COLUMNS_MAX && *row; i++) {
        size_t size = strcspn(row, "\t");
        int width = u8_width((const uint8_t *)row, size, "UTF-8");
        widths[i] = MAX(widths[i], width);
        if (out && size)
            fprintf(out, "%*s%.*s", owed, "", (int)size, row);
        owed = (size ? 0 : owed) + widths[i] - width + GAP;
        row += size + (row[size] == '\t');
    }
    if (out)
        fputc('\n', out);
}

void table_print(json_t *table, const char *if_empty)
{
    int widths[COLUMNS_MAX] = {};
    size_t i;
    const json_t *row;
    json_array_foreach(table, i, row)
        lay_out(json_string_value(row), widths, nullptr);
    if (json_array_size(table) == 1)
        fputs(if_empty, stdout);
    else
        json_array_foreach(table, i, row)
            lay_out(json_string_value(row), widths, stdout);
    json_decref(table);
}
