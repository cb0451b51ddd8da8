/* The gate's keys. */
#include <string.h>

#include "ways.h"

TestSuite(configuration, .fini = wire_stop, .timeout = 120);

static void check_refused(const char *gate, const char *expected)
{
    char text[1024];
    snprintf(text, sizeof text, "scenes: { room: { type: Room } }\ngate: { %s }", gate);
    trp_error error = {""};
    CHECK_EQ(node_try_start((trp_node_options){.text = text}, &error), TRP_INVALID_ARGUMENT);
    cr_assert(strstr(error.text, expected), "%s\ngave: %s", gate, error.text);
}

#define FIRST "certificate: '" CERTIFICATES "first.pem'"

Test(configuration, fault_is_named_with_its_key)
{
    check_refused("routes: { hall: [Who] }", ":2: gate.routes.hall.0: there is no scene \"hall\"");
    check_refused("routes: { room: [Whom] }", "gate.routes.room.0: no module declares");
    check_refused("routes: { room: 99999 }", "gate.routes.room: no module declares");
    check_refused("routes: { room: [Note] }", "Note is not marked for clients");
    check_refused("routes: { room: [Who, 330] }", "gate.routes.room.1: 330 has a route already");
    check_refused("routes: { room: [] }", "gate.routes.room: expected a list");
    check_refused("routes: [Who]", "gate.routes: expected messages by scene");
    check_refused("origins: [game.test]", "gate.origins.0: expected an origin");
    check_refused("origins: 'https://game.test/'", "gate.origins: expected an origin");
    check_refused("origins: 'https://*.game.test'", "gate.origins: expected an origin");
    check_refused("proxy_protocol: 2", "gate.proxy_protocol: expected false or true");
    check_refused("tls: { listen: '127.0.0.1:0' }", "gate.tls.certificate: this key is required");
    check_refused("tls: { listen: '127.0.0.1:0', " FIRST " }", "gate.tls.key: this key is");
    check_refused("tls: { " FIRST ", key: a }", "gate.tls: listen or websocket is required");
    check_refused("tls: { listen: '127.0.0.1:0', " FIRST ", key: '" CERTIFICATES "second.key' }",
                  "second.key as the certificate's unencrypted PEM key: key values mismatch");
}

Test(configuration, any_one_port_makes_a_gate)
{
    probe_start("gate={websocket: '127.0.0.1:0', login_timeout_ms: 0}");
    CHECK(!trp_node_gate_address(test_node) && !trp_node_address(test_node, "gate.tls.listen"));
    wire_way.websocket = true;
    probe_login(nullptr);
    AWAIT(log_count("gate.websocket listening on 127.0.0.1:"));
}
