#include "campaign/charter.h"
#include "cache/entry.h"
#include "spec/text.h"

static char *frozen_digest(const charter *self)
{
    json_auto_t *both = json_pack("[sO]", self->spec, self->baseline);
    return files_digest(both);
}

static json_t *list_cases(const struct agenda *agenda)
{
    json_t *cases = json_array();
    for (guint i = 0; i < agenda->items->len; i++) {
        const struct tune_case *tuned = &((struct agenda_item *)agenda->items->pdata[i])->tuned;
        json_array_append_new(cases,
                              json_pack("{ss sO sb}", "dtype", dtype_info(tuned->dtype)->name,
                                        "shape", tuned->shape, "whole", tuned->whole));
    }
    return cases;
}

bool charter_draft(charter *self, const struct agenda *agenda, const struct tune_options *options,
                   ako_error *err)
{
    const struct spec *spec = agenda->specs->pdata[0];
    if (spec->function && !spec->variants->len)
        return fail(err, AKO_BAD_INPUT,
                    "the reference of %s is in PyTorch, so it is no baseline; give a first kernel "
                    "with --variant",
                    spec->op);
    self->spec = spec_portable_text(spec, err);
    self->baseline = self->spec ? bundle_of_spec(spec, err) : NULL;
    if (!self->baseline)
        return false;
    self->terms =
        json_pack("{si ss ss ss sb sb so}", "format", CHARTER_FORMAT, "op", spec->op, "meaning",
                  spec->meaning, "timing", options->chained ? "chained" : "lone", "deterministic",
                  options->deterministic, "emulated", g_str_has_prefix(options->device, "cpu"),
                  "cases", list_cases(agenda));
    return true;
}

void charter_clear(charter *self)
{
    json_decref(self->terms);
    json_decref(self->baseline);
    g_free(self->spec);
    *self = (charter){0};
}

json_t *charter_files(const charter *self, const char *terms_name)
{
    g_autofree char *digest = frozen_digest(self);
    json_auto_t *terms = json_copy(self->terms);
    json_object_set_new(terms, "frozen", json_string(digest));
    g_autofree char *text = json_dumps(terms, JSON_INDENT(2));
    json_t *files = json_pack("{ss+ ss}", terms_name, text, "\n", "spec.yaml", self->spec);
    files_add(files, "baseline", self->baseline);
    return files;
}

static bool read_terms(charter *self, const char *root, const char *name, ako_error *err)
{
    g_autofree char *text = files_read_one(root, name, err);
    if (!text)
        return false;
    self->terms = json_loads(text, 0, NULL);
    if (entry_number(self->terms, "format") > CHARTER_FORMAT)
        return fail(err, AKO_BAD_INPUT, "%s/%s is from a newer ako; upgrade to read it", root,
                    name);
    return (entry_number(self->terms, "format") >= 1 &&
            json_array_size(entry_get(self->terms, "cases"))) ||
           fail(err, AKO_BAD_INPUT, "%s/%s is damaged; restore it", root, name);
}

bool charter_read(charter *self, const char *root, const char *terms_name, ako_error *err)
{
    if (!read_terms(self, root, terms_name, err) ||
        !(self->spec = files_read_one(root, "spec.yaml", err)) ||
        !(self->baseline = files_read(root, "baseline", BUNDLE_SOURCES, err)))
        return false;
    g_autofree char *digest = frozen_digest(self);
    return g_str_equal(digest, entry_text(self->terms, "frozen")) ||
           fail(err, AKO_BAD_INPUT,
                "spec.yaml or baseline/ was edited in %s; they are frozen, so restore them", root);
}

char *charter_case_text(const json_t *one)
{
    g_autofree char *shape = spec_shape_text(entry_get(one, "shape"));
    return g_strjoin(" ", entry_text(one, "dtype"), shape, NULL);
}
