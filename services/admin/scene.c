#include "services/admin/scene.h"

#include <string.h>

#include "runtime/errand.h"
#include "runtime/wait.h"
#include "services/admin/reloader.h"
#include "services/node/node.h"

TRP_UNORDERED(trp_admin);

/* On the heap, because a handler that is cancelled cannot take its request back. */
struct module_request {
    struct reload_request request;
    struct errand finished;
    struct host *host;
    uint64_t place;
    struct wait *wait; /* The worker's alone. Null once either side has let go. */
    char file[];
};

static void wake_handler(struct runtime *runtime, struct errand *finished)
{
    struct module_request *asked = container_of(finished, struct module_request, finished);
    struct wait *wait = asked->wait;
    asked->wait = nullptr;
    if (wait)
        wait_resume(runtime, wait);
    else
        free(asked);
}

static void return_to_worker(struct reload_request *request)
{
    struct module_request *asked = container_of(request, struct module_request, request);
    trp__errand_send(asked->host, asked->place, &asked->finished);
}

static struct module_request *new_request(const struct runtime *runtime, const char *file)
{
    size_t size = strlen(file) + 1;
    struct module_request *asked = must(calloc(1, sizeof *asked + size));
    asked->request.file = *file ? memcpy(asked->file, file, size) : nullptr;
    asked->request.done = return_to_worker;
    asked->finished.arrive = wake_handler;
    asked->host = runtime->host;
    asked->place = runtime->place;
    return asked;
}

static trp_status reload(trp_admin *, const Troupe__Reload *request, Troupe__Reloaded *reply)
{
    struct runtime *runtime = runtime_here();
    struct wait wait;
    TRP_TRY(wait_prepare(runtime, &wait));
    wait.awaits = "a reload";
    struct module_request *asked = new_request(runtime, request->file);
    if (trp__reloader_submit(node_here()->reloader, &asked->request)) {
        asked->wait = &wait;
        trp_status status = trp__wait_suspend(runtime, &wait, NEVER);
        if (asked->wait) {
            asked->wait = nullptr;
            return status;
        }
    }
    reply->status = asked->request.status;
    reply->error = trp_format("%s", asked->request.report.error.text);
    reply->number = asked->request.report.number;
    reply->pause_ns = asked->request.report.pause_ns;
    free(asked);
    return TRP_OK;
}
TRP_HANDLER(trp_admin, Troupe__Reload, reload);

trp_status trp__reload(const char *file, trp_reload_report *report, trp_wait_options options)
{
    Troupe__Reloaded reply;
    *report = (trp_reload_report){};
    trp_status status =
        trp__call(TRP__ADDRESS(trp_scene_find(ADMIN_SCENE_NAME)), &Troupe__Reload__type,
                  &(Troupe__Reload){.file = (char *)file}, &reply, options);
    if (status != TRP_OK)
        return trp__fail(&report->error, status, "%s", trp_status_text(status));
    report->number = reply.number;
    report->pause_ns = reply.pause_ns;
    return trp__fail(&report->error, (trp_status)reply.status, "%s", reply.error);
}
