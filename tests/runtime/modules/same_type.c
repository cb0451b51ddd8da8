#include <troupe/troupe.h>

TRP_ACTOR(Clerk, { int unknown_to_the_cast; });
