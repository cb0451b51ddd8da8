/* Commands typed on a node's standard input. */
#pragma once

#include <troupe/node.h>

/* Before anything opens a file, which could otherwise become a standard stream that is closed. */
void console_reserve(void);
/* Serves the node from a thread of its own. */
void console_open(trp_node *node);
/* Waits for a command under way. Afterwards the node is left alone. */
void console_close(void);
