/* The names that protobuf-c gives in C to what a schema declares. */
#pragma once

/* my_app.AddAll gives MyApp__AddAll. */
const char *trp__struct_name(const char *full_name);

/* my_app.AddAll gives MY_APP__ADD_ALL__INIT. */
const char *trp__initialiser_name(const char *full_name);

/* my_app.AddAll gives my_app__add_all__descriptor. */
const char *trp__descriptor_name(const char *full_name);

/* maxHp gives maxhp, and class gives class_. */
const char *trp__member_name(const char *field_name);

/* mainHand gives main_hand. */
const char *trp__oneof_name(const char *oneof_name);

/* app/add.proto gives app/add.pb-c, to which .h or .c is added. */
const char *trp__generated_stem(const char *file_name);
