/* A picture of the rates of Troupe and its peers, as SVG. */
#pragma once

#include <stdio.h>

#include "compare/report.h"

/* `rows` has one for each placement of each target. Only those in which both peers ran are drawn.
 */
void chart_write(FILE *out, const struct row (*rows)[PLACEMENT_COUNT], uint32_t count);
