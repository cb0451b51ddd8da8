/* The thread on which a node's reloads take turns, whoever asks for them. */
#pragma once

#include "scheduler/list.h"
#include <troupe/node.h>

struct reloader;

/* It belongs to the reloader from a successful submission until `done` is called. */
struct reload_request {
    struct link link;
    const char *file;                             /* As for trp_reload. It must last as long. */
    void (*done)(struct reload_request *request); /* Runs on the reloader's thread. */
    trp_status status;
    trp_reload_report report;
};

struct reloader *trp__reloader_start(trp_node *node);
/* Finishes the reload under way and refuses the rest. The workers must still be running. */
void trp__reloader_stop(struct reloader *reloader);
void trp__reloader_free(struct reloader *reloader);

/* Any thread; never waits for a reload. Returns false if the request has failed already, and then
 * `done` is not called. */
TRP_CHECKED bool trp__reloader_submit(struct reloader *reloader, struct reload_request *request);
