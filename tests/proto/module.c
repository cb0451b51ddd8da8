/* What troupe_add_module builds. */
#include <criterion/criterion.h>
#include <dlfcn.h>

#include <troupe/message.h>

TestSuite(module, .timeout = 120);

Test(module, exports_its_messages_through_one_symbol)
{
    void *library = dlopen(POINT_MODULE, RTLD_NOW | RTLD_LOCAL);
    cr_assert_not_null(library, "%s", dlerror());
    cr_assert_null(dlsym(library, "point__descriptor"));
    cr_assert_null(dlsym(library, "point_distance"));

    const trp_module *module = dlsym(library, "trp_module_entry");
    cr_assert_not_null(module);
    cr_assert_eq(module->end - module->first, 1);
    cr_assert_str_eq((*module->first)->name, "Point");
    cr_assert_eq((*module->first)->message->opcode, 100);
}
