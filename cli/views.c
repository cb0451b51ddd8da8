#include "views.h"

#include <string.h>
#include <time.h>

#include "phrases.h"
#include "scheduler/base.h"
#include "scheduler/json.h"
#include "table.h"

enum {
    TOP_ROWS = 10
};

#define JSON_EACH(item, object, key)                                                      \
    for (json_t *item##_list = json_object_get(object, key), *item; item##_list;          \
         item##_list = nullptr)                                                           \
        for (size_t item##_index = 0; (item = json_array_get(item##_list, item##_index)); \
             item##_index++)

static double percent_busy(double idle_ms, double elapsed_ms)
{
    return idle_ms < elapsed_ms ? 100 * (1 - idle_ms / elapsed_ms) : 0;
}

static json_t *table_with(const char *headings)
{
    return json_pack("[s]", headings);
}

void warn_of_gaps(const json_t *answer)
{
    if (number_at(answer, "omitted"))
        fprintf(stderr, "troupe: %lld more are left out\n", number_at(answer, "omitted"));
    JSON_EACH(worker, answer, "silent")
        fprintf(stderr, "troupe: worker %lld did not answer, and is left out: %s\n",
                number_at(worker, "worker"), name_activity(worker).text);
}

/* The node */

static void print_nodes(const json_t *status)
{
    if (count_at(status, "nodes") < 2)
        return;
    json_t *table = table_with("NODE\tADDRESS\tSTATE\tFOR\tWORKERS\tTROUBLE");
    JSON_EACH(node, status, "nodes")
        table_add(table, "%s\t%s\t%s\t%s\t%lld\t%s", text_at(node, "name"),
                  text_at(node, "address"), text_at(node, "state"),
                  name_duration_at(node, "since_ms").text, number_at(node, "workers"),
                  text_at(node, "trouble"));
    putchar('\n');
    table_print(table, "");
}

void view_status(const json_t *status)
{
    double uptime_ms = (double)number_at(status, "uptime_ms");
    const char *gate = text_at(status, "gate"), *admin = text_at(status, "admin");
    printf("node     %s\n", text_at(status, "node"));
    printf("state    %s\npid      %lld\nuptime   %.0f s\ngate     %s\nadmin    %s\nreloads  %lld\n",
           text_at(status, "state"), number_at(status, "pid"), uptime_ms / 1e3,
           *gate ? gate : "none", *admin ? admin : "none", number_at(status, "reloads"));
    if (*text_at(status, "retrying"))
        printf("retrying %s\n", text_at(status, "retrying"));
    JSON_EACH(module, status, "modules")
        printf("module   %s\n", json_string_value(module));
    json_t *table = table_with("WORKER\tBUSY\tNOW");
    JSON_EACH(worker, status, "workers")
        table_add(table, "%lld\t%3.0f%%\t%s", number_at(worker, "worker"),
                  percent_busy((double)number_at(worker, "idle_ms"), uptime_ms),
                  name_activity(worker).text);
    putchar('\n');
    table_print(table, "");
    print_nodes(status);
}

void view_log_level(const json_t *answer)
{
    puts(text_at(answer, "level"));
}

void view_reload(const json_t *report)
{
    printf("reload %lld done; the longest pause of a worker was %.3f ms\n",
           number_at(report, "number"), (double)number_at(report, "pause_ns") / 1e6);
}

void view_drain(const json_t *)
{
    puts("drained");
}

void view_stop(const json_t *)
{
    puts("stopped");
}

/* Top */

static double gain(const json_t *before, const json_t *now, const char *key)
{
    return (double)(number_at(now, key) - number_at(before, key));
}

static void print_worker_rates(const json_t *before, const json_t *now, double elapsed_ms)
{
    json_t *table =
        table_with("WORKER\tBUSY\tMESSAGES/S\tBACKLOG\tSUSPENDED\tSCENES\tENTITIES\tNOW");
    JSON_EACH(worker, now, "workers") {
        const json_t *was = json_array_get(json_object_get(before, "workers"), worker_index);
        table_add(table, "%zu\t%3.0f%%\t%.0f\t%lld\t%lld\t%lld\t%lld\t%s", worker_index,
                  percent_busy(gain(was, worker, "idle_ms"), elapsed_ms),
                  1e3 * gain(was, worker, "messages") / elapsed_ms,
                  number_at(worker, "backlog_messages"), number_at(worker, "suspended"),
                  number_at(worker, "scene_count"), number_at(worker, "entities"),
                  name_activity(worker).text);
    }
    table_print(table, "");
}

static struct phrase key_of_handler(const json_t *handler)
{
    return phrase("%s\t%s\t%s", text_at(handler, "handler"), text_at(handler, "type"),
                  text_at(handler, "message"));
}

/* Those that ran, with what they gained, the busiest first. The caller owns the list. */
static json_t *rank_handlers(const json_t *before, const json_t *now)
{
    json_t *earlier = json_object(), *ranked = json_array();
    JSON_EACH(handler, before, "handlers")
        json_object_set(earlier, key_of_handler(handler).text, handler);
    JSON_EACH(handler, now, "handlers") {
        struct phrase key = key_of_handler(handler);
        const json_t *was = json_object_get(earlier, key.text);
        json_int_t runs = (json_int_t)gain(was, handler, "runs");
        json_int_t ns = (json_int_t)gain(was, handler, "sampled_ns");
        if (runs || ns)
            json_array_append_new(ranked,
                                  json_pack("{ss sI sI}", "key", key.text, "runs", runs, "ns", ns));
    }
    json_decref(earlier);
    trp__json_rank(ranked, "runs");
    trp__json_rank(ranked, "ns");
    return ranked;
}

static void print_busiest_handlers(const json_t *before, const json_t *now, double elapsed_ms)
{
    json_t *table = table_with("HANDLER\tON\tMESSAGE\tRUNS/S\tOF A CORE\tEACH");
    json_t *ranked = rank_handlers(before, now);
    for (size_t i = 0; i < MIN(json_array_size(ranked), TOP_ROWS); i++) {
        const json_t *handler = json_array_get(ranked, i);
        double runs = (double)number_at(handler, "runs"), ns = (double)number_at(handler, "ns");
        table_add(table, "%s\t%.0f\t%3.0f%%\t%s", text_at(handler, "key"), 1e3 * runs / elapsed_ms,
                  ns / 1e4 / elapsed_ms, runs > 0 && ns > 0 ? name_duration(ns / runs).text : "");
    }
    json_decref(ranked);
    table_print(table, "No handler has run.\n");
}

static void print_longest_backlogs(const json_t *now)
{
    json_t *table = table_with("BACKLOG AT\tSIZE\tBEHIND");
    JSON_EACH(backlog, now, "backlogs")
        if (backlog_index < TOP_ROWS)
            table_add(table, "%s\t%s\t%s", name_entity_at(backlog, "actor").text,
                      name_size(number_at(backlog, "bytes")).text, text_at(backlog, "behind"));
    table_print(table, "No actor has a backlog.\n");
}

void view_top(const json_t *before, const json_t *now)
{
    double elapsed_ms = MAX(gain(before, now, "uptime_ms"), 1);
    printf("%s, up %s, sessions %lld, memory %s\n\n", text_at(now, "state"),
           name_duration_at(now, "uptime_ms").text, number_at(now, "sessions"),
           name_size(number_at(now, "resident_bytes")).text);
    print_worker_rates(before, now, elapsed_ms);
    putchar('\n');
    print_busiest_handlers(before, now, elapsed_ms);
    putchar('\n');
    print_longest_backlogs(now);
    print_nodes(now);
}

/* Scenes, waits and entities */

void view_scenes(const json_t *answer)
{
    json_t *table = table_with("SCENE\tTYPE\tWORKER\tENTITIES\tTICKS\tMEAN TICK\tSKIPPED");
    JSON_EACH(scene, answer, "found") {
        json_int_t ticks = number_at(scene, "ticks");
        table_add(
            table, "%s\t%s\t%lld\t%lld\t%lld\t%s\t%lld", text_at(scene, "scene"),
            text_at(scene, "type"), number_at(scene, "worker"), number_at(scene, "entities"), ticks,
            ticks ? name_duration((double)number_at(scene, "ticking_ns") / (double)ticks).text : "",
            number_at(scene, "skipped_ticks"));
    }
    table_print(table, "No scenes.\n");
}

static struct phrase name_time_left(const json_t *wait)
{
    return json_object_get(wait, "left_ms") ? name_duration_at(wait, "left_ms")
                                            : phrase("no limit");
}

void view_waits(const json_t *answer)
{
    json_t *table = table_with("HANDLER\tON\tWAITED\tLEFT\tHOLDS UP\tWAITS FOR");
    JSON_EACH(wait, answer, "found")
        table_add(table, "%s\t%s\t%s\t%s\t%s\t%s", text_at(wait, "handler"),
                  name_entity_at(wait, "entity").text, name_duration_at(wait, "waited_ms").text,
                  name_time_left(wait).text,
                  truth_at(wait, "holds_mail") ? name_size(number_at(wait, "backlog_bytes")).text
                                               : "",
                  name_awaited(wait).text);
    table_print(table, "No handler is waiting.\n");
}

static void print_mail(const json_t *mail)
{
    const char *message = text_at(mail, "message"), *fields = text_at(mail, "fields");
    printf("%s", text_at(mail, "kind"));
    if (*message)
        printf(" %s from %s", message, name_entity_at(mail, "from").text);
    printf("%s%s\n", *fields ? " " : "", fields);
}

static void print_entity(const json_t *entity)
{
    printf("%s, on worker %lld%s\n", name_entity(entity).text, number_at(entity, "worker"),
           truth_at(entity, "registered") ? ", registered" : "");
    if (json_is_object(json_object_get(entity, "parent")))
        printf("parent     %s\n", name_entity_at(entity, "parent").text);
    printf("children   %lld\n", number_at(entity, "children"));
    JSON_EACH(part, entity, "components")
        printf("%-10s %s, %s%s%s\n", part_index ? "component" : "type", text_at(part, "type"),
               name_size(number_at(part, "bytes")).text, *text_at(part, "state") ? " " : "",
               text_at(part, "state"));
    JSON_EACH(wait, entity, "waits")
        printf("waiting    %s, %s so far, for %s\n", text_at(wait, "handler"),
               name_duration_at(wait, "waited_ms").text, name_awaited(wait).text);
    if (!truth_at(entity, "actor"))
        return;
    const json_t *backlog = json_object_get(entity, "backlog");
    json_int_t count = number_at(backlog, "messages");
    printf("backlog    %lld message%s, %s%s\n", count, count == 1 ? "" : "s",
           name_size(number_at(backlog, "bytes")).text,
           truth_at(backlog, "full") ? ", and sends to it are refused" : "");
    JSON_EACH(mail, backlog, "first") {
        fputs("  ", stdout);
        print_mail(mail);
    }
}

void view_entities(const json_t *answer)
{
    JSON_EACH(entity, answer, "found") {
        if (entity_index)
            putchar('\n');
        print_entity(entity);
    }
}

void view_traced_mail(const json_t *mail)
{
    json_int_t time_us = number_at(mail, "time_us");
    char clock[sizeof "00:00:00"];
    strftime(clock, sizeof clock, "%T", gmtime_r(&(time_t){time_us / 1000000}, &(struct tm){}));
    printf("%s.%06lldZ ", clock, time_us % 1000000);
    print_mail(mail);
}
