#include "realm.h"

script *starting;
bool admits_nobody;
unsigned serfs_alive, fields_alive;
trp_node *nodes[NODES];
const char *overrides[2];

static char configuration[1024];
static uint64_t first_seed;

static const char *const NAMES[] = {"a", "b", "c", "d"};

/* The types */

TRP_TRANSIENT(Field);

int node_of(const void *entity)
{
    return trp_scene_info_of(entity)->node[0] - 'a';
}

#define LIVES_HERE(Type)                                                                  \
    static trp_status Type##_tell(Type *self, const Test__Ask *ask, Test__Answer *answer) \
    {                                                                                     \
        answer->number = node_of(self);                                                   \
        return TRP_OK;                                                                    \
    }                                                                                     \
    TRP_HANDLER(Type, Test__Ask, Type##_tell)

#define HOSTS_SERFS(Type)                                                      \
    static trp_status Type##_start(Type *self)                                 \
    {                                                                          \
        return starting ? starting(self) : TRP_OK;                             \
    }                                                                          \
    TRP_SCENE_START(Type, Type##_start);                                       \
    static trp_status Type##_admit(Type *self, const trp_applicant *applicant) \
    {                                                                          \
        return admits_nobody ? TRP_DENIED : TRP_OK;                            \
    }                                                                          \
    TRP_ADMIT(Type, Type##_admit)

#define COUNTED(Type, counter)               \
    static trp_status Type##_add(Type *self) \
    {                                        \
        (counter)++;                         \
        return TRP_OK;                       \
    }                                        \
    TRP_AWAKE(Type, Type##_add);             \
    TRP_DESERIALIZE(Type, Type##_add);       \
    static trp_status Type##_end(Type *self) \
    {                                        \
        (counter)--;                         \
        return TRP_OK;                       \
    }                                        \
    TRP_DESTROY(Type, Type##_end)

LIVES_HERE(Field);
LIVES_HERE(Manor);
LIVES_HERE(Serf);
HOSTS_SERFS(Field);
HOSTS_SERFS(Manor);
COUNTED(Field, fields_alive);
COUNTED(Serf, serfs_alive);

trp_status settle_serf(void *scene)
{
    Serf *serf;
    TRP_TRY(trp_create(scene, Serf, &serf, .id = 7));
    return trp_register(serf);
}

/* The nodes */

static trp_node *any_node(void)
{
    for (int node = 0; node < NODES; node++)
        if (nodes[node])
            return nodes[node];
    return nullptr;
}

trp_status try_join(int node, trp_error *error)
{
    trp_simulation simulation = {
        .seed = first_seed, .max_delay_ms = first_seed ? 20 : 0, .beside = any_node()};
    TRP_TRY(node_try_start((trp_node_options){.text = configuration,
                                              .node = NAMES[node],
                                              .overrides = overrides,
                                              .simulation = &simulation},
                           error));
    nodes[node] = test_node;
    test_node = nullptr;
    return TRP_OK;
}

void join(int node)
{
    trp_error error;
    if (try_join(node, &error) != TRP_OK)
        check_failed(__FILE__, __LINE__, error.text);
}

void realm_open(unsigned count, uint64_t seed, const char *settings, const char *scenes)
{
    first_seed = seed;
    char *end = stpcpy(stpcpy(configuration, settings), "nodes: { a: {}, b: {}, c: {}, d: {} }\n"
                                                        "scenes:\n");
    for (int node = 0; node < NODES; node++)
        end +=
            sprintf(end, "  %s: { type: Stage, node: %s, tick_hz: 0 }\n", NAMES[node], NAMES[node]);
    sprintf(end, "  %s\n", scenes);
    for (unsigned node = 0; node < count; node++)
        join((int)node);
    advance(SETTLING_MS);
}

static trp_node *take(int node)
{
    trp_node *taken = nodes[node];
    nodes[node] = nullptr;
    return taken;
}

trp_status stop(int node)
{
    return nodes[node] ? trp_node_stop(take(node)) : TRP_OK;
}

void crash(int node)
{
    trp_node_crash(take(node));
}

void realm_close(void)
{
    for (int node = NODES; node--;)
        CHECK_OK(stop(node));
}

void advance(uint64_t duration_ms)
{
    trp_node_advance(any_node(), duration_ms);
}

/* Looking and acting */

static trp_status play(void *scene, void *part)
{
    return (*(script **)part)(scene);
}

trp_status run_on(int node, script *part)
{
    return trp_node_run(nodes[node], NAMES[node], play, (void *)&part);
}

void run_in(int node, const char *scene, script *part)
{
    CHECK_OK(trp_node_run(nodes[node], scene, play, (void *)&part));
}

struct search {
    const char *name;
    trp_id id;
    int node;
};

static trp_status ask(void *stage, void *argument)
{
    struct search *search = argument;
    Test__Answer answer;
    trp_status status = search->name ? trp_call(trp_scene_find(search->name), ASK(0, 0), &answer)
                                     : trp_call(search->id, ASK(0, 0), &answer);
    search->node = status == TRP_OK ? (int)answer.number : -1;
    return TRP_OK;
}

static int find(int asker, struct search search)
{
    CHECK_OK(trp_node_run(nodes[asker], NAMES[asker], ask, &search));
    return search.node;
}

int node_of_scene(int asker, const char *name)
{
    return find(asker, (struct search){.name = name});
}

int node_of_id(int asker, trp_id id)
{
    return find(asker, (struct search){.id = id});
}

static trp_status ask_id(void *stage, void *id)
{
    return trp_call(*(trp_id *)id, ASK(0, 0), nullptr);
}

trp_status call_id(int asker, trp_id id)
{
    return trp_node_run(nodes[asker], NAMES[asker], ask_id, &id);
}
