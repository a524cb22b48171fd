/* The parts of benchmark_flashinfer. */
#pragma once
#include "import/import.h"

bool flashinfer_read_problem(const json_t *definition, const json_t *cases, draft *out,
                             ako_error *err);
/* Turns a definition's constraints into `requires`, extents and `values`, and then gives each
 * integer input what else FlashInfer's conventions say of it. */
void flashinfer_infer_domains(const json_t *definition, const json_t *cases, draft *out);
