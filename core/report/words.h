/* How every report writes names and figures. Each result is the caller's to g_free, and a figure
 * that was not measured is "-". */
#pragma once
#include "report/table.h"
#include <jansson.h>

/* "in_registers:THREADS=256,ROWS=2", as --only takes it. Also takes an entry's "winner". */
char *words_candidate(const json_t *candidate);
/* The shape that was timed, as --shape takes it. */
char *words_shape(const json_t *entry);
/* "rmsnorm bf16 on NVIDIA H100": what the entries of one table have in common. */
char *words_group(const json_t *entry);
char *words_time(double time_us);
char *words_gbps(double gbps);
char *words_ratio(double ratio);
char *words_percent(double share);
/* A candidate's largest error: "0.50 ulp, 49%" of the budget. */
char *words_error(const json_t *candidate);
