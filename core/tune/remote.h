/* A crew's worker, and what is said to it, one JSON value a line.
 *
 * It answers an opening with {"device", "compiler"} and a request with {"entry"}, or either with
 * {"error", "status"}. The entry is null for a current item whose binaries it has or
 * could rebuild. It writes {} every second, and leaves when it reads {}. */
#pragma once
#include "tune/agenda.h"

json_t *remote_opening(const struct tune_options *options, const char *device);
json_t *remote_request(const struct agenda_item *item);

/* The body of `ako internal-tuner`. */
int remote_serve(void);
/* The body of `ako internal-launch`: runs a launcher so that it gets SIGTERM, and can cancel its job,
 * when this process is killed. Returns its exit status, or -1 with err set. */
int remote_launch(char **argv, ako_error *err);
