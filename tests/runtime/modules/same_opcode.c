/* Its schema is the whole fault. */
#include "same_opcode.troupe.h"
