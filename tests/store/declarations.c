/* Declarations that would lose saves are refused. */
#include "vault.h"

VAULT_SUITE(declarations);

#define HERMIT(build) MODULES "/" build "/libhermit.so"

Test(declarations, only_a_stored_type_can_wake)
{
    trp_error error;
    CHECK_EQ(vault_try_open("modules=['" HERMIT("WAKES") "']", &error), TRP_INVALID_ARGUMENT);
    CHECK(strstr(error.text, "to wake, Hermit must be an actor with TRP_STORED"));
}

Test(declarations, a_reload_may_make_a_type_stored_and_not_the_reverse)
{
    trp_reload_report report;
    vault_open(1, "modules=['" HERMIT("PLAIN") "']");
    CHECK_OK(trp_node_reload(test_node, HERMIT("STORED"), &report));
    CHECK_EQ(trp_node_reload(test_node, HERMIT("PLAIN"), &report), TRP_INVALID_ARGUMENT);
    CHECK(strstr(report.error.text, "Hermit is already loaded with TRP_STORED"));
}
