/* Loaded by module.c. */
#include <math.h>

#include "point.troupe.h"

__attribute__((used)) float point_distance(const Point *point)
{
    return hypotf(point->x, point->y);
}
