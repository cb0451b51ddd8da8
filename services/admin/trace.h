#pragma once

#include "scheduler/list.h"

/* Those of one worker, which has ended. */
void trp__traces_free(struct link *traces);
