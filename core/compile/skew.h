/* A second build of a candidate for a GPU, whose warps sleep for uneven times as they start and after
 * each synchronisation. Warps of a small launch run in step, which hides a missing barrier. */
#pragma once
#include "compile/nvrtc.h"

/* Differs between builds of ako that would skew differently. The caller g_frees it. */
char *skew_identity(void);
/* Like nvrtc_compile, with the same symbols. */
struct unit_result skew_compile(const struct unit *unit);
