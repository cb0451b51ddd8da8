/* From a new connection to a contact, or to a lane.
 *
 *     dialler            listener
 *     CHALLENGE    ->
 *                  <-    CHALLENGE
 *     PROOF        ->
 *                  <-    PROOF, HELLO
 *     HELLO        ->
 *
 * Then the higher-numbered node sends READY, and the lower answers STAND on the first connection to
 * get that far, so two nodes that dial at once keep the same one. */
#include "services/cluster/links.h"

#define DUPLICATE "node %s is running already, and this is a duplicate of it"

static void send_key(struct connection *connection, enum link_opcode opcode, const struct key *key)
{
    trp__frame_send(
        connection->stream,
        &(struct frame){.opcode = (uint16_t)opcode, .body = key->bytes, .body_size = sizeof *key});
}

static struct key derive(const struct connection *connection, enum key_use use)
{
    return trp__key_derive(connection->cluster->plan->secret, use, &connection->challenges);
}

static bool decides(const struct connection *connection)
{
    return connection->cluster->self < connection->member->node;
}

/* The secret */

void trp__handshake_begin(struct connection *connection)
{
    struct challenges *challenges = &connection->challenges;
    struct key *own = connection->dialled ? &challenges->dialler : &challenges->listener;
    arc4random_buf(own, sizeof *own);
    send_key(connection, LINK_CHALLENGE, own);
}

static void prove(struct connection *connection)
{
    struct key proof =
        derive(connection, connection->dialled ? KEY_DIALLERS_PROOF : KEY_LISTENERS_PROOF);
    send_key(connection, LINK_PROOF, &proof);
}

static void read_challenge(struct connection *connection, const struct frame *frame)
{
    struct challenges *challenges = &connection->challenges;
    memcpy(connection->dialled ? &challenges->listener : &challenges->dialler, frame->body,
           sizeof(struct key));
    connection->state = AWAITING_PROOF;
    if (connection->dialled)
        prove(connection);
    else
        trp__handshake_begin(connection);
}

static void read_proof(struct connection *connection, const struct frame *frame)
{
    struct key expected =
        derive(connection, connection->dialled ? KEY_LISTENERS_PROOF : KEY_DIALLERS_PROOF);
    if (!trp__key_matches(&expected, frame->body, frame->body_size)) {
        trp__connection_close(connection, FAREWELL_FAULT,
                              "the two ends do not have the same cluster.secret");
        return;
    }
    trp__connection_trust(connection);
    connection->state = AWAITING_HELLO;
    if (!connection->dialled)
        prove(connection);
    trp__hello_send(connection->cluster, connection->stream);
}

/* The contact */

static bool refuse_duplicate(struct connection *connection)
{
    const struct member *member = connection->member;
    if (!member->bond || member->bond->contact.first_place == connection->bond->contact.first_place)
        return false;
    trp__connection_close(connection, FAREWELL_FAULT, DUPLICATE, member->report.seat.name);
    return true;
}

static void read_hello(struct connection *connection, const struct frame *frame)
{
    struct cluster *cluster = connection->cluster;
    uint16_t port;
    trp_error error;
    if (trp__hello_read(cluster, frame, &connection->bond, &port, &error) != TRP_OK) {
        trp__connection_close(connection, FAREWELL_FAULT, "%s", error.text);
        return;
    }
    struct bond *bond = connection->bond;
    struct member *member = &cluster->members[bond->contact.node];
    if (!cluster->plan->roster && member->report.seat.first_place != bond->contact.first_place) {
        trp__connection_close(connection, FAREWELL_SURPLUS, "node %s knows of no such member",
                              cluster->name);
        return;
    }
    if (connection->dialled && member != connection->member) {
        trp__connection_close(connection, FAREWELL_FAULT, "node %s is at the address of node %s",
                              member->report.seat.name, connection->member->report.seat.name);
        return;
    }
    connection->member = member;
    if (member->node == cluster->self) {
        trp__connection_close(connection, FAREWELL_FAULT, DUPLICATE, member->report.seat.name);
        return;
    }
    if (refuse_duplicate(connection))
        return;
    if (!member->endpoint.size) {
        trp__connection_close(connection,
                              member->report.trouble[0] ? FAREWELL_FAULT : FAREWELL_SURPLUS,
                              "node %s has not resolved the address of node %s", cluster->name,
                              member->report.seat.name);
        return;
    }
    bond->key = derive(connection, KEY_OF_CONTACT);
    bond->seat = member->report.seat;
    bond->endpoint = member->endpoint;
    if (!trp__endpoint_port(&bond->endpoint))
        trp__endpoint_set_port(&bond->endpoint, port);
    connection->state = AWAITING_VERDICT;
    if (!decides(connection))
        trp__frame_send(connection->stream, &(struct frame){.opcode = LINK_READY});
}

/* The other node decides only when it has no contact, so one that this node still has is over. */
static void stand(struct connection *connection)
{
    struct member *member = connection->member;
    if (refuse_duplicate(connection))
        return;
    if (member->control) {
        trp__connection_close(decides(connection) ? connection : member->control, FAREWELL_SURPLUS,
                              "another link stands");
        if (decides(connection))
            return;
    }
    if (decides(connection))
        trp__frame_send(connection->stream, &(struct frame){.opcode = LINK_STAND});
    connection->state = STANDING;
    connection->silent_ticks = 0;
    trp__member_begin_contact(member, connection, connection->bond);
    connection->bond = nullptr;
}

/* Lanes */

static bool opens_lane_of(const struct bond *bond, const struct frame *frame)
{
    if (!bond || bond->contact.node != frame->call || frame->status >= bond->contact.worker_count)
        return false;
    struct key expected = trp__key_of_lane(&bond->key, frame->call, frame->status);
    return trp__key_matches(&expected, frame->body, frame->body_size);
}

/* A lane may overtake the LINK_STAND that came before it, and then says as much itself. */
static struct bond *find_bond(struct cluster *cluster, const struct frame *frame)
{
    if (frame->call >= cluster->size)
        return nullptr;
    const struct member *member = &cluster->members[frame->call];
    if (opens_lane_of(member->bond, frame))
        return member->bond;
    LIST_EACH(each, &cluster->connections) {
        struct connection *control = container_of(each, struct connection, link);
        if (control->state == AWAITING_VERDICT && opens_lane_of(control->bond, frame)) {
            stand(control);
            return control->state == STANDING ? member->bond : nullptr;
        }
    }
    return nullptr;
}

static void read_lane(struct connection *connection, const struct frame *frame)
{
    struct bond *bond = find_bond(connection->cluster, frame);
    if (!bond || bond->has_lane[frame->status]) {
        trp__connection_close(connection, FAREWELL_SURPLUS, "no contact awaits this lane");
        return;
    }
    bond->has_lane[frame->status] = true;
    trp__connection_trust(connection);
    connection->state = BECOMING_LANE;
    connection->bond = bond_share(bond);
    connection->lane_worker = frame->status;
    trp__stream_detach(connection->stream);
}

void trp__handshake_read(struct connection *connection, const struct frame *frame)
{
    enum connection_state state = connection->state;
    uint16_t opcode = frame->opcode;
    if (state == AWAITING_CHALLENGE && opcode == LINK_CHALLENGE &&
        frame->body_size == sizeof(struct key))
        read_challenge(connection, frame);
    else if (state == AWAITING_CHALLENGE && opcode == LINK_LANE && !connection->dialled)
        read_lane(connection, frame);
    else if (state == AWAITING_PROOF && opcode == LINK_PROOF)
        read_proof(connection, frame);
    else if (state == AWAITING_HELLO && opcode == LINK_HELLO)
        read_hello(connection, frame);
    else if (state == AWAITING_VERDICT && opcode == (decides(connection) ? LINK_READY : LINK_STAND))
        stand(connection);
    else if (state != STANDING || (opcode != LINK_HEARTBEAT && opcode != LINK_STAND))
        trp__connection_close(connection, FAREWELL_FAULT,
                              "it does not speak the protocol of Troupe's links");
}
