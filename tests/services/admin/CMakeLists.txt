troupe_add_module(clinic SOURCES clinic.c ward.c)
troupe_add_messages(clinic NAME ward PROTOS ward.proto)

add_library(test_ward OBJECT ward.c)
troupe_add_messages(test_ward NAME ward PROTOS ward.proto)
troupe_test(inside SOURCES inside.c LIBRARIES test_node test_ward troupe_scheduler)
