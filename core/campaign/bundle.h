/* A bundle is a set of files (campaign/files.h) that compiles by itself: variants at its top, and
 * every header that they include but the toolkit's. It is what a round hands in and an archive keeps.
 * An empty one stands for the reference. Each result is the caller's, or NULL with err set. */
#pragma once
#include "campaign/files.h"
#include "spec/spec.h"

enum { MAX_BUNDLE_VARIANTS = 32 };
/* For files_read. */
#define BUNDLE_SOURCES "\\.(cu|cuh|h|hh|hpp|inc|inl)$"

/* The spec's variants. */
json_t *bundle_of_spec(const struct spec *spec, ako_error *err);
/* The sources in `root`/`folder`, with copies of the shipped headers that they include. Refuses
 * whatever could make a compiler read a file outside them. */
json_t *bundle_read(const char *root, const char *folder, ako_error *err);
/* Refuses compiler flags that are not known to touch code generation alone. */
bool bundle_check_flags(const struct variant *variant, ako_error *err);

bool bundle_is_variant(const char *name);
/* With each NAME.cu as SIDE.NAME.cu, so that several bundles can compete; and back. */
json_t *bundle_label(const json_t *bundle, const char *side);
json_t *bundle_unlabel(const json_t *labelled);
