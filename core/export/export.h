/* Decisions in the forms that programs run: catalogs for libako, bundles, and C source. */
#pragma once
#include "cache/standing.h"
#include "device/device.h"

/* A catalog, as runtime/catalog.h describes it, with no entry yet. The caller owns it. */
json_t *export_catalog(const struct spec *spec);
/* Adds a cache's entry that is not invalid. Fails if its binary is not in the store. `checksums` is
 * an object that the caller keeps from call to call, so that each binary is read once. */
bool export_add_decision(json_t *catalog, const json_t *entry, json_t *checksums, ako_error *err);
/* Compiles the op's reference, and adds it. */
bool export_add_reference(json_t *catalog, const struct spec *spec, enum dtype dtype,
                          const struct device_info *target, ako_error *err);

/* Each takes an array of catalogs. */

/* Writes OP.json and the binaries. What the folder holds of other ops stays. */
bool export_bundle(const json_t *catalogs, const char *folder, ako_error *err);
/* Writes STEM.c and STEM.h, for entries of one GPU model and one timing mode. */
bool export_source(const json_t *catalogs, const char *stem, ako_error *err);
