/* Temporary folders for processes that may be killed. A folder is locked while its process lives,
 * and the next sweep, by any run, removes one that is not. */
#pragma once
#include "base/error.h"

/* Makes this process's folder and points TMPDIR at it. Comes before any use of g_get_tmp_dir. */
bool scratch_enter(ako_error *err);
void scratch_sweep(void);
