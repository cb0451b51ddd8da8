#include "compare/report.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LINE_FORMAT "%-9s %-6s %8s %8s %8s %17s %7s  %-13s %-13s %s\n"

const char *const runner_names[RUNNER_COUNT] = {"troupe",   "caf",   "erlang", "limit",
                                                "baseline", "pairs", "rpc",    "tcp1"};

struct cell {
    char text[32];
};

struct spread {
    double least, median, most;
};

static struct spread spread_of(const double *figures, uint32_t count)
{
    double sorted[ROUNDS_MAX];
    memcpy(sorted, figures, count * sizeof *figures);
    qsort(sorted, count, sizeof *sorted, bench_ascending);
    return (struct spread){sorted[0], (sorted[(count - 1) / 2] + sorted[count / 2]) / 2,
                           sorted[count - 1]};
}

double row_median(const struct row *row, enum runner runner)
{
    return spread_of(row->figures[runner], row->rounds).median;
}

/* 0 if the reference did not run. */
static double score_in_round(const struct row *row, uint32_t round)
{
    double troupe = row->figures[RUNNER_TROUPE][round], reference = 0;
    if (row->target->scale == SCALE_ABSOLUTE)
        return troupe;
    for (enum runner runner = 0; runner < RUNNER_COUNT; runner++)
        if (row->target->against & RUNS(runner))
            reference = fmax(reference, row->figures[runner][round]);
    if (reference == 0)
        return 0;
    return row->target->scale == SCALE_TIME ? reference / troupe : troupe / reference;
}

/* The median of the ratios, not the ratio of the medians: the machine changes between rounds. */
static struct spread score_of(const struct row *row)
{
    double scores[ROUNDS_MAX];
    for (uint32_t round = 0; round < row->rounds; round++)
        scores[round] = score_in_round(row, round);
    return spread_of(scores, row->rounds);
}

static bool meets(enum scale scale, double score, double bar)
{
    return scale == SCALE_TIME || scale == SCALE_ABSOLUTE ? score <= bar : score >= bar;
}

static const char *placement_of(const struct row *row)
{
    return bench_shapes[row->target->workload].placed ? bench_placement_names[row->placement]
                                                      : nullptr;
}

static struct cell figure_cell(const struct row *row, enum runner runner)
{
    struct cell cell = {"-"};
    double figure = row_median(row, runner);
    if (figure >= 1e4 && row->target->scale != SCALE_ABSOLUTE)
        snprintf(cell.text, sizeof cell.text, "%.*f M",
                 (figure < 1e8) + (figure < 1e7) + (figure < 1e6), figure / 1e6);
    else if (figure > 0)
        snprintf(cell.text, sizeof cell.text, "%.0f", figure);
    return cell;
}

static struct cell reference_cell(const struct row *row)
{
    struct cell cell = {"-"};
    for (enum runner runner = 0; runner < RUNNER_COUNT; runner++)
        if (row->target->against & ~PEERS & RUNS(runner))
            snprintf(cell.text, sizeof cell.text, "%s %7.12s", runner_names[runner],
                     figure_cell(row, runner).text);
    return cell;
}

static struct cell score_cell(enum scale scale, double score, const char *suffix)
{
    struct cell cell = {"-"};
    if (score == 0)
        return cell;
    if (scale == SCALE_SHARE)
        snprintf(cell.text, sizeof cell.text, "%.3g%%%s", score * 100, suffix);
    else if (scale == SCALE_ABSOLUTE)
        snprintf(cell.text, sizeof cell.text, "%.0f%s", score, suffix);
    else
        snprintf(cell.text, sizeof cell.text, "%.3gx%s", score, suffix);
    return cell;
}

static struct cell bar_cell(enum scale scale, double score, double bar)
{
    return score_cell(scale, bar, score == 0 ? "" : meets(scale, score, bar) ? " met" : " MISSED");
}

void report_heading(void)
{
    puts("Medians, in millions a second (M); idle and sockets are in bytes, and movepause and\n"
         "siege in microseconds. Lower is better for those, and for update and events, whose\n"
         "ratios are of times. The last column is a cache line's time between cores.\n");
    printf(LINE_FORMAT, "workload", "placed", "troupe", "caf", "erlang", "reference", "ratio",
           "must", "goal", "line, ns");
}

void report_row(const struct row *row)
{
    const struct target *target = row->target;
    double score = score_of(row).median;
    struct spread line_ns = spread_of(row->cacheline_ns, row->rounds);
    struct cell line;
    snprintf(line.text, sizeof line.text, "%.0f (%.0f-%.0f)", line_ns.median, line_ns.least,
             line_ns.most);
    printf(LINE_FORMAT, bench_shapes[target->workload].name, placement_of(row) ?: "-",
           figure_cell(row, RUNNER_TROUPE).text, figure_cell(row, RUNNER_CAF).text,
           figure_cell(row, RUNNER_ERLANG).text, reference_cell(row).text,
           score_cell(target->scale, score, "").text,
           bar_cell(target->scale, score, target->must[row->placement]).text,
           bar_cell(target->scale, score, target->goal[row->placement]).text, line.text);
}

/* These two give null when there is nothing to say, and the key is then left out. */

static json_t *spread_json(struct spread spread)
{
    if (spread.median == 0)
        return nullptr;
    return json_pack("{sf sf sf}", "least", spread.least, "median", spread.median, "most",
                     spread.most);
}

static json_t *bar_json(enum scale scale, double score, double bar)
{
    if (score == 0 || bar == 0)
        return nullptr;
    return json_pack("{sf sb}", "bar", bar, "met", meets(scale, score, bar));
}

static json_t *others_json(const struct row *row)
{
    json_t *others = json_object();
    for (enum runner runner = RUNNER_TROUPE + 1; runner < RUNNER_COUNT; runner++)
        if (row_median(row, runner) > 0)
            json_object_set_new(others, runner_names[runner], json_real(row_median(row, runner)));
    return others;
}

void report_json(const struct row *row)
{
    const struct target *target = row->target;
    const struct workload_shape *shape = &bench_shapes[target->workload];
    struct spread score = score_of(row);
    /* clang-format off */
    json_t *line = json_pack("{ss ss si ss* sf ss si so so* so* so* so*}",
        "workload", shape->name,
        "runtime", runner_names[RUNNER_TROUPE],
        "workers", (int)(shape->workers ?: BENCH_WORKERS_DEFAULT),
        "placement", placement_of(row),
        "value", row_median(row, RUNNER_TROUPE),
        "unit", shape->unit,
        "rounds", (int)row->rounds,
        "others", others_json(row),
        "ratio", spread_json(score),
        "must", bar_json(target->scale, score.median, target->must[row->placement]),
        "goal", bar_json(target->scale, score.median, target->goal[row->placement]),
        "cacheline_ns", spread_json(spread_of(row->cacheline_ns, row->rounds)));
    /* clang-format on */
    bench_print_json(line);
}
