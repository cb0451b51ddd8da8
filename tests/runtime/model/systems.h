/* A type whose systems are spread over two files. */
#pragma once

#include <troupe/troupe.h>

TRP_COMPONENT(Chorus, {});
