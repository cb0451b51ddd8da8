/* Enters the demo and stands still. For each line of input it looks around, and prints
 * "MAP,X,Y POPULATION GREETING". */
#define TRP_MESSAGES_ONLY 1

#include <stdio.h>
#include <stdlib.h>

#include <troupe/client.h>

#include "world.troupe.h"

static bool answered;

static void check(trp_status status)
{
    if (status == TRP_OK)
        return;
    fprintf(stderr, "onlooker: %s\n", trp_status_text(status));
    exit(1);
}

static void on_welcome(void *, const trp_outcome *outcome, const World__Welcome *)
{
    check(outcome->status);
    answered = true;
}

static void on_view(void *, const trp_outcome *outcome, const World__View *view)
{
    check(outcome->status);
    printf("%u,%g,%g %u %s\n", view->map, view->x, view->y, view->population, view->greeting);
    fflush(stdout);
    answered = true;
}

static void await_answer(trp_client *client, trp_status sent)
{
    check(sent);
    for (answered = false; !answered;)
        trp_client_poll(client, 1000);
}

int main(int argc, char **argv)
{
    trp_client *client;
    trp_connection *connection;
    trp_error error;
    check(argc == 2 ? trp_client_create(nullptr, &client, &error) : TRP_INVALID_ARGUMENT);
    check(trp_client_connect(client, argv[1], nullptr, &connection, &error));
    await_answer(client, trp_connection_call(connection, on_welcome, 0, &(World__Guest){}));
    while (getchar() == '\n')
        await_answer(client, trp_connection_call(connection, on_view, 0, &(World__Look){}));
    trp_client_destroy(client);
    return 0;
}
