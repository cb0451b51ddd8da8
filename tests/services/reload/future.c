#include <troupe/module.h>

TRP_API const trp_module trp_module_entry = {.abi_version = TRP_ABI_VERSION + 1};
