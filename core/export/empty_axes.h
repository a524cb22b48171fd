/* Which axes a reference can be run with at 0, where no contract has been. */
#pragma once
#include "spec/spec.h"

/* {axis: true} for each axis whose inputs the reference then leaves unread: they are `partly_used`
 * and no index has to point into them, or they are read only inside reductions over that axis. The caller owns it. */
json_t *empty_axes_of(const struct spec *spec);
