/* The text of the checker's device code, joined in the order that it needs. */
#pragma once
#include "check/reference.h"

/* What a generated reference starts with. */
void sources_append_prelude(GString *source, enum reference_kind kind);
/* The kernels that draw, stage, compare and gauge. */
void sources_append_harness(GString *source);
