cmake_minimum_required(VERSION 4.4)
project(App LANGUAGES C)

find_package(Troupe REQUIRED)
add_compile_options(-Wall)
troupe_add_module(app SOURCES app.c PROTOS app.proto)

enable_testing()
add_executable(app_test test.c)
troupe_add_messages(app_test NAME app PROTOS app.proto)
target_link_libraries(app_test PRIVATE Troupe::troupe)
add_test(NAME app COMMAND app_test ${PROJECT_SOURCE_DIR}/app.yaml "modules.0=$<TARGET_FILE:app>")
