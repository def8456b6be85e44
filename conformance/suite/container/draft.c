/* Following a recipe, from its first step to the files in the case's folder. */
#include "conformance/suite/container/draft.h"

#include "base/text.h"
#include "conformance/formats/format.h"
#include "reference/shard_name.h"

#include <inttypes.h>

enum { MAX_ARGUMENTS = 4 };

void cf_draft_fail(const cf_draft *draft, const char *problem, const char *subject)
{
    cf_fail(CF_USAGE, "the recipe of %s %s: %s", draft->trial->test->id, problem, subject);
}

size_t cf_draft_choice(const cf_draft *draft, const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], word) == 0)
            return i;
    cf_draft_fail(draft, "does not know the word", word);
}

static void begin(cf_draft *draft, cf_trial *trial)
{
    cf_scope *const scope = trial->scope;
    const cf_format format = trial->test->format;
    const cf_suite_format *const row = cf_suite_format_of(format);

    *draft = (cf_draft){.scope = scope,
                        .trial = trial,
                        .format = format,
                        .row = row,
                        .file_name = cf_model_file_name(scope, format),
                        .plan = cf_alloc(scope, 1, row->plan_size),
                        .dim_order = row->dim_order,
                        .bytes = {.scope = scope}};
    for (size_t i = 0; i < CF_TEXT_COUNT; i++)
        draft->texts[i].scope = scope;
}

cf_draft *cf_draft_new(cf_trial *trial)
{
    cf_draft *const draft = CF_NEW(trial->scope, cf_draft, 1);

    begin(draft, trial);
    return draft;
}

static cf_tensor *tensors_of(const cf_draft *draft)
{
    cf_tensor *const tensors = CF_NEW(draft->scope, cf_tensor, draft->count);

    for (size_t i = 0; i < draft->count; i++)
        tensors[i] = draft->tensors[i].tensor;
    return tensors;
}

static void write_plan(cf_draft *draft, cf_output *out)
{
    draft->is_written = true;
    draft->row->write_draft(draft, out, tensors_of(draft));
}

uint8_t *cf_draft_bytes(cf_draft *draft, uint64_t offset, uint64_t size)
{
    const uint64_t end = cf_add(offset, size);

    if (!draft->is_written)
        write_plan(draft, cf_output_memory(&draft->bytes));
    if (end > CF_MAX_DRAFT_SIZE)
        cf_draft_fail(draft, "reaches too far into", draft->file_name);
    if (end > draft->bytes.size)
        cf_buffer_extend(&draft->bytes, end - draft->bytes.size);
    return draft->bytes.data + offset;
}

void cf_draft_seal(cf_draft *draft)
{
    uint8_t *const bytes = cf_draft_bytes(draft, 0, 0);

    if (!draft->is_sealed)
        cf_repair_checksums(draft->trial->ops, draft->format, bytes, draft->bytes.size);
    draft->is_sealed = true;
}

void cf_draft_save(cf_draft *draft)
{
    cf_buffer *const signature = &draft->texts[CF_TEXT_SIGNATURE];

    if (draft->is_saved)
        return;
    cf_draft_seal(draft);
    cf_trial_put_file(draft->trial, draft->file_name, cf_buffer_span(&draft->bytes));
    if (signature->size > 0)
        cf_trial_put_file(draft->trial, cf_sprintf(draft->scope, "%s.sig", draft->file_name),
                          cf_buffer_span(signature));
}

/* The answer is taken from the plan, and so owes nothing to our parsers. */
void cf_draft_finish(cf_draft *draft)
{
    cf_trial *const trial = draft->trial;

    cf_draft_save(draft);
    if (trial->test->op == &cf_operation_list) {
        trial->expected = CF_COPY(trial->scope, &(cf_tensors){tensors_of(draft), draft->count, NULL});
        cf_tensors_index(trial->scope, trial->expected);
    } else if (trial->test->op == &cf_operation_dequantize) {
        const cf_tensor *const tensor = trial->expected = &cf_draft_picked(draft)->tensor;

        cf_json_put_text(trial->request, "tensor", tensor->name);
    }
}

void cf_draft_keep_share(cf_draft *draft, uint64_t no, uint64_t count)
{
    const size_t first = draft->count * (no - 1) / count;

    draft->count = draft->count * no / count - first;
    draft->tensors = cf_copy(draft->scope, draft->tensors + first, draft->count * sizeof *draft->tensors);
    draft->file_name = cf_shard_path(draft->scope, draft->format, "model", no, count);
}

void cf_step_shards(cf_draft *draft, char *const *arguments)
{
    const uint64_t count = cf_draft_value(draft, arguments[0]);
    const uint64_t absent = *arguments[1] ? cf_draft_value(draft, arguments[1]) : 0;

    for (uint64_t no = 1; no <= count; no++) {
        cf_draft shard = *draft;

        shard.plan = cf_copy(draft->scope, draft->plan, draft->row->plan_size);
        cf_draft_follow(&shard, cf_sprintf(draft->scope, "shard %" PRIu64 " %" PRIu64, no, count));
        if (draft->row->vary_shard)
            draft->row->vary_shard(&shard, no);
        if (no != absent)
            cf_draft_save(&shard);
    }
    draft->is_saved = true;
}

static void step_then(cf_draft *draft, char *const *arguments)
{
    (void)arguments;
    cf_draft_save(draft);
    begin(draft, draft->trial);
}

static void step_call(cf_draft *draft, char *const *arguments)
{
    if (strchr(arguments[0], '/') || *arguments[0] == '.' || !*arguments[0])
        cf_draft_fail(draft, "needs a file's name, without a folder", arguments[0]);
    draft->file_name = arguments[0];
}

/* The plan goes straight to disk, so that its gaps stay holes. */
static void step_sparse(cf_draft *draft, char *const *arguments)
{
    cf_output *const out = cf_trial_open_file(draft->trial, draft->file_name);

    draft->is_saved = true;
    write_plan(draft, out);
    if (*arguments[0])
        cf_output_pad(out, cf_draft_value(draft, arguments[0]));
}

const cf_recipe_step cf_file_steps[] = {
    {"then", 0, "and in another file beside it", step_then, false},
    {"call", 1, "the file is named $1", step_call, false},
    {"sparse", 1, "the file is sparse, and #1 bytes long", step_sparse, true},
    {"sparse", 0, .phrase = "the file is sparse"},
    {0},
};

static const cf_recipe_step *find_step(const cf_draft *draft, const char *name)
{
    for (const cf_recipe_step *const *list = draft->row->steps; *list; list++)
        for (const cf_recipe_step *step = *list; step->name; step++)
            if (step->run && strcmp(step->name, name) == 0)
                return step;
    return NULL;
}

/* Cuts the first word off the text. */
static char *take_word(char **text)
{
    char *const word = *text;

    *text += strcspn(word, " ");
    if (**text)
        *(*text)++ = '\0';
    return word;
}

static bool try_assignment(cf_draft *draft, const char *target, const char *rest)
{
    const size_t length = cf_after_prefix(rest, "xor") ? 3 : rest[0] == '+' || rest[0] == '-';

    if (strncmp(rest + length, "= ", 2) != 0)
        return false;

    const uint64_t old = cf_draft_value(draft, target);
    const uint64_t operand = cf_draft_value(draft, rest + length + 2);
    cf_draft_assign(draft, target,
                    rest[0] == '+'   ? old + operand
                    : rest[0] == '-' ? old - operand
                    : rest[0] == 'x' ? old ^ operand
                                     : operand);
    return true;
}

const cf_base *cf_base_named(const cf_suite_format *format, const char *name)
{
    for (const cf_base *base = format->bases; base->name; base++)
        if (strcmp(base->name, name) == 0)
            return base;
    return NULL;
}

static void take_step(cf_draft *draft, char *text)
{
    const char *const name = take_word(&text);
    const cf_base *const base = *text ? NULL : cf_base_named(draft->row, name);
    char *arguments[MAX_ARGUMENTS];

    if (base)
        cf_draft_follow(draft, base->recipe);
    if (base || try_assignment(draft, name, text))
        return;

    const cf_recipe_step *const step = find_step(draft, name);
    if (!step)
        cf_draft_fail(draft, "has an unknown step",
                      cf_sprintf(draft->scope, "%s%s%s", name, *text ? " " : "", text));
    if (step->edits_plan && draft->is_written)
        cf_draft_fail(draft, "edits the plan after its bytes", name);
    for (size_t i = 0; i < step->argument_count; i++)
        arguments[i] = i + 1 < step->argument_count ? take_word(&text) : text;
    if (step->argument_count == 0 && *text)
        cf_draft_fail(draft, "lacks a ; after the step", name);
    step->run(draft, arguments);
}

void cf_draft_follow(cf_draft *draft, const char *recipe)
{
    size_t count;
    char **const steps = cf_split(draft->scope, recipe, ";", &count);

    for (size_t i = 0; i < count; i++)
        take_step(draft, steps[i]);
}
