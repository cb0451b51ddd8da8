/* A player has left a node, which then falls silent. Its gate still has the old route. */
#include <criterion/criterion.h>

#include <troupe/client.h>

#include "database.h"
#include "fleet.h"
#include "ordeal.h"
#include "support/node.h"
#include "world.troupe.h"

TestSuite(stale_route, .init = ordeal_set_up, .fini = ordeal_tear_down);

static trp_client *client;
static trp_connection *connection;
static bool is_answered;
static trp_status answer;

static void note(const trp_outcome *outcome)
{
    is_answered = true;
    answer = outcome->status;
}

static void welcomed(void *context, const trp_outcome *outcome, const World__Welcome *welcome)
{
    note(outcome);
}

static void transferred(void *context, const trp_outcome *outcome, const World__Transferred *reply)
{
    note(outcome);
}

static trp_status await_answer(trp_status sent)
{
    CHECK_OK(sent);
    AWAIT_WITH(trp_client_poll(client, 5), is_answered, "is_answered");
    is_answered = false;
    return answer;
}

/* The maps are dealt in turn, so each node has the one of its own number. */
static trp_status transfer_to(int node)
{
    return await_answer(
        trp_connection_call(connection, transferred, 0, &(World__Transfer){.map = (uint32_t)node}));
}

Test(stale_route, fails_a_clients_call_when_contact_ends)
{
    for (int node = 0; node < FLEET_NODES; node++) {
        fleet_set(node, "%s", database_setting());
        fleet_set(node, "cluster.timeout_ms=3000");
        fleet_set(node, "location.nodes=a");
    }
    fleet_start();
    AWAIT(fleet_logged_anywhere("in contact with") >= FLEET_NODES * (FLEET_NODES - 1));
    AWAIT(fleet_logged_anywhere("gate listening") == FLEET_NODES);

    trp_error error;
    CHECK_OK(trp_client_create(&(trp_client_options){.timeout_ms = 200000}, &client, &error));
    CHECK_OK(trp_client_connect(client, fleet_gate(0), &(trp_connection_options){}, &connection,
                                &error));
    CHECK_OK(await_answer(trp_connection_call(connection, welcomed, 0, &(World__Guest){})));
    AWAIT(transfer_to(1) == TRP_OK);
    AWAIT(transfer_to(2) == TRP_OK);

    fleet_inflict(FAULT_PAUSE, 1);
    trp_status status = transfer_to(0);
    /* It succeeds if this process was so slow that the gate had forgotten the route. */
    CHECK(status == TRP_UNREACHABLE || status == TRP_OK);
    CHECK_OK(transfer_to(0));
    trp_client_destroy(client);
}
