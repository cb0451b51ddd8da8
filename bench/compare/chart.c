#include "compare/chart.h"

#include <math.h>

constexpr int BARS_X = 190;
constexpr int LONGEST_BAR = 460;
enum {
    WIDTH = 720,
    BAR_STEP = 18,
    BARS = 4,
    GROUP_STEP = (BARS + 1) * BAR_STEP,
    TOP = 44,
};

struct bar {
    const char *label, *colour;
    double rate;
};

static bool is_drawn(const struct row *row)
{
    return row->rounds && row->target->scale != SCALE_ABSOLUTE && row_median(row, RUNNER_CAF) > 0 &&
           row_median(row, RUNNER_ERLANG) > 0;
}

static void write_group(FILE *out, const struct row *rows, int y)
{
    const struct bar bars[BARS] = {
        {"Troupe, split", "#0b62d6", row_median(&rows[PLACEMENT_SPLIT], RUNNER_TROUPE)},
        {"Troupe, local", "#6aa5f2", row_median(&rows[PLACEMENT_LOCAL], RUNNER_TROUPE)},
        {"CAF", "#8a8f98", row_median(rows, RUNNER_CAF)},
        {"Erlang", "#8a8f98", row_median(rows, RUNNER_ERLANG)},
    };
    double fastest = 0;
    for (int i = 0; i < BARS; i++)
        fastest = fmax(fastest, bars[i].rate);
    fprintf(out, "<text x='12' y='%d' font-weight='bold'>%s</text>\n", y + 12,
            bench_shapes[rows->target->workload].name);
    for (const struct bar *bar = bars; bar < bars + BARS; bar++, y += BAR_STEP) {
        double length = LONGEST_BAR * bar->rate / fastest;
        fprintf(out,
                "<text x='%d' y='%d' text-anchor='end'>%s</text>"
                "<rect x='%d' y='%d' width='%.1f' height='14' fill='%s'/>"
                "<text x='%.0f' y='%d'>%.3g</text>\n",
                BARS_X - 8, y + 12, bar->label, BARS_X, y, length, bar->colour, BARS_X + length + 6,
                y + 12, bar->rate / 1e6);
    }
}

void chart_write(FILE *out, const struct row (*rows)[PLACEMENT_COUNT], uint32_t count)
{
    int height = TOP;
    for (uint32_t i = 0; i < count; i++)
        height += is_drawn(rows[i]) * GROUP_STEP;
    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' "
            "font-family='sans-serif' font-size='13'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n"
            "<text x='12' y='22'>Millions a second on %d workers. Each workload has a scale of its "
            "own.</text>\n",
            WIDTH, height, BENCH_WORKERS_DEFAULT);
    int y = TOP;
    for (uint32_t i = 0; i < count; i++) {
        if (is_drawn(rows[i])) {
            write_group(out, rows[i], y);
            y += GROUP_STEP;
        }
    }
    fputs("</svg>\n", out);
}
