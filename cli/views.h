/* The node's answers, as text for people. Each answer must have been through make_printable. */
#pragma once

#include <jansson.h>

void view_status(const json_t *status);
void view_scenes(const json_t *answer);
void view_entities(const json_t *answer);
void view_waits(const json_t *answer);
void view_log_level(const json_t *answer);
void view_reload(const json_t *report);
void view_drain(const json_t *answer);
void view_stop(const json_t *answer);
/* What happened between two overviews. */
void view_top(const json_t *before, const json_t *now);
void view_traced_mail(const json_t *mail);

/* On standard error: what an answer lacks, because it was cut or a worker did not answer. */
void warn_of_gaps(const json_t *answer);
