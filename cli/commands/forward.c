#include "base/escape.h"
#include "base/text.h"
#include "cli/model_choice.h"
#include "cli/paths.h"
#include "cli/terminal.h"
#include "cli/text_stream.h"
#include "kernels/math.h"
#include "producer/forward/ranking.h"
#include "producer/forward/record.h"
#include "sources/tokenizer/id_list.h"
#include "sources/tokenizer/tokenizer.h"

#include <math.h>
#include <stdio.h>

enum { DEFAULT_TOP = 5, MAX_TOP = 1000, MAX_NEW = 1 << 20 };

typedef struct {
    cf_scope *scope;
    const cf_container *file;
    const cf_tokenizer *tokenizer; /* NULL if there is none that we can use, or none is needed */
    cf_special_ids special;
    uint32_t *tokens;
    size_t count;
    bool has_added_bos;
    cli_model_choice choice;
    cf_inferred result;
    cf_candidate *top;
    size_t top_wanted, top_count;
    size_t max_new;
    bool streams; /* the text is printed as it comes */
    bool is_finite;
    cli_text_stream stream;
} session;

static void load_tokenizer(cf_scope *unused, void *arg)
{
    session *const s = arg;
    const cf_vocabulary *const vocabulary = cf_vocabulary_of(s->scope, s->file);

    (void)unused;
    s->special = cf_special_ids_of(s->scope, s->file, vocabulary);
    s->tokenizer = vocabulary ? cf_tokenizer_new(s->scope, vocabulary) : cf_tokenizer_of(s->scope, s->file);
}

static void encode_prompt(session *s, const char *text, bool may_add_bos)
{
    const uint32_t *const ids = cf_tokenizer_encode(s->scope, s->tokenizer, cf_span_of(text), &s->count);
    const cf_frame frame = s->special.frame;
    const bool omits_bos = frame.before > 0 && (!may_add_bos || (s->count > 0 && ids[0] == frame.ids[0]));

    s->has_added_bos = frame.before > 0 && !omits_bos;
    s->tokens = cf_frame_around(s->scope, frame, ids, &s->count) + omits_bos;
    s->count -= omits_bos;
}

/* With --tokens the tokenizer only labels the output, so a file may do without. */
static void read_input(session *s, const cli_args *args, bool prints)
{
    const char *const ids = cli_value_or_input(s->scope, args, "--tokens");
    const char *const prompt = cli_value(args, "--prompt");
    cf_error error = {0};

    s->special = cf_special_ids_of(s->scope, s->file, NULL);
    if (prompt || prints)
        cf_try_input(&error, load_tokenizer, s);
    if (prompt && error.status != CF_OK)
        cf_rethrow(&error);
    if (prompt)
        encode_prompt(s, prompt, !cli_flag(args, "--no-bos"));
    else
        s->tokens = cf_id_list_parse(s->scope, "--tokens", ids, &s->count);
}

/* NULL without a tokenizer. */
static const char *piece_text(const session *s, uint32_t id)
{
    return s->tokenizer ? cf_text_from_bytes(s->scope, cf_tokenizer_piece(s->scope, s->tokenizer, id)) : NULL;
}

static const char *added_text(const session *s)
{
    cf_buffer text = {.scope = s->scope};

    for (size_t i = 0; s->tokenizer && i < s->result.added_count; i++)
        cf_buffer_printf(&text, "%s", piece_text(s, s->result.added[i]));
    return s->tokenizer ? cf_buffer_text(&text) : NULL;
}

static void put_ids(cJSON *parent, const char *key, const uint32_t *ids, size_t count)
{
    cJSON *const list = cf_json_put_array(parent, key);

    for (size_t i = 0; i < count; i++)
        cf_json_put_uint(list, NULL, ids[i]);
}

static void put_choice(cJSON *document, const cli_model_choice *choice)
{
    cf_json_put_texts(document, "assumed", choice->model->assumptions, choice->model->assumption_count);
    cJSON *const skills = cf_json_put_array(document, "skills");
    cJSON *const routing = cf_json_put_array(document, "routing");

    cf_json_put_text(document, "task", choice->options.task);
    for (size_t i = 0; i < choice->options.skill_count; i++) {
        cJSON *const entry = cf_json_put_object(skills, NULL);

        cf_json_put_text(entry, "id", choice->options.skills[i].id);
        cf_json_put_number(entry, "weight", choice->options.skills[i].share);
    }
    for (size_t i = 0; i < choice->fit_count; i++) {
        cJSON *const entry = cf_json_put_object(routing, NULL);

        cf_json_put_text(entry, "id", choice->fits[i].skill->id);
        cf_json_put_number(entry, "error", choice->fits[i].error);
    }
}

static void print_json(const session *s)
{
    cJSON *const document = cli_json_document(s->scope);
    cJSON *const top = cf_json_put_array(document, "top");

    put_ids(document, "tokens", s->tokens, s->count);
    cf_json_put_uint(document, "vocab", s->choice.model->settings.vocab);
    put_choice(document, &s->choice);
    for (const cf_candidate *c = s->top; c < s->top + s->top_count; c++) {
        cJSON *const entry = cf_json_put_object(top, NULL);

        cf_json_put_uint(entry, "id", c->id);
        cf_json_put_text(entry, "text", piece_text(s, c->id));
        cf_json_put_number(entry, "logit", c->logit);
        cf_json_put_number(entry, "probability", c->probability);
    }
    if (s->result.added_count) {
        cJSON *const generated = cf_json_put_object(document, "generated");

        put_ids(generated, "ids", s->result.added, s->result.added_count);
        cf_json_put_text(generated, "text", added_text(s));
        cf_json_put_uint(generated, "drafts", s->result.drafts);
        cf_json_put_uint(generated, "accepted_drafts", s->result.accepted_drafts);
    }
    cli_print_json(s->scope, document);
}

static void print_ids(const uint32_t *ids, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++)
        printf("%s%" PRIu32, i ? "," : "\nGreedy continuation: ", ids[i]);
}

static void end_continuation(session *s)
{
    if (s->tokenizer) {
        cli_text_stream_end_line(&s->stream);
        print_ids(s->result.added, 0, s->result.added_count);
    }
    printf("\n");
    if (s->result.drafts)
        printf("The MTP head drafted %zu tokens, of which %zu were kept.\n", s->result.drafts,
               s->result.accepted_drafts);
}

static void print_likeliest(const session *s)
{
    for (size_t i = 0; i < s->choice.fit_count; i++) {
        printf("skill %s: E = %.6f", cf_escape_terminal(s->scope, s->choice.fits[i].skill->id),
               s->choice.fits[i].error);
        if (i < s->choice.options.skill_count)
            printf(", chosen with weight %.4g", s->choice.options.skills[i].share);
        printf("\n");
    }
    if (s->choice.why_backbone)
        printf("The backbone runs: %s.\n", s->choice.why_backbone);
    printf("After %zu token%s%s, the likeliest next:\n%8s %10s %8s\n", s->count, s->count == 1 ? "" : "s",
           s->has_added_bos ? " (BOS added)" : "", "id", "logit", "chance");
    for (const cf_candidate *c = s->top; c < s->top + s->top_count; c++) {
        printf("%8" PRIu32 " %10.4f %7.2f%%", c->id, c->logit, 100 * c->probability);
        if (s->tokenizer)
            printf("  \"%s\"", cf_escape_terminal(s->scope, piece_text(s, c->id)));
        printf("\n");
    }
}

static bool is_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return false;
    return true;
}

static void rank_next_tokens(session *s, const float *logits)
{
    const size_t vocab = s->choice.model->settings.vocab;

    cli_progress_end();
    s->is_finite = is_finite(logits, vocab);
    s->streams &= s->is_finite;
    if (!s->is_finite)
        return;
    s->top_count = cf_likeliest(logits, vocab, s->top, s->top_wanted);
    if (s->streams)
        print_likeliest(s);
}

static void see_step(void *arg, const cf_step_rows *step)
{
    const session *const s = arg;
    const cf_settings *const settings = &s->choice.model->settings;

    if (step->kind == CF_STEP_LAYER_OUTPUT) {
        const double share =
            fmin(1, (double)(step->visit + 1) / (double)(settings->layers * settings->loops));

        cli_progress("reading %zu tokens: %.0f%%", s->count,
                     100 * ((double)step->position + share * (double)step->rows) / (double)s->count);
    }
}

static void hear_token(void *arg, const cf_inferred *so_far)
{
    session *const s = arg;
    const size_t count = so_far->added_count;

    if (count == 1)
        rank_next_tokens(s, so_far->last_logits);
    if (!s->streams) {
        cli_progress("generated %zu of at most %zu tokens", count, s->max_new);
        return;
    }
    if (s->tokenizer) {
        fputs(count == 1 ? "\nThe text goes on:\n" : "", stdout);
        cli_text_stream_add(&s->stream, cf_tokenizer_piece(s->scope, s->tokenizer, so_far->added[count - 1]));
    } else {
        print_ids(so_far->added, count - 1, count);
    }
    fflush(stdout);
}

static int run(cf_scope *scope, const cli_args *args)
{
    const int threads = cli_threads(args);
    const cf_math math = cli_wants_reference(scope, args) ? cf_reference_math() : cf_fast_math(threads);
    const cf_recording recording = {cli_value(args, "-o"), cli_value(args, "--mtp"),
                                    cli_value(args, "--trace"), false};
    const size_t max_new = cli_uint(args, "--generate", 0, 0, MAX_NEW),
                 top = cli_uint(args, "--top", DEFAULT_TOP, 1, MAX_TOP);
    const bool prints = !recording.logits || max_new || cli_flag(args, "--json") ||
                        cli_value(args, "--top") || cli_flag(args, "--route");
    session s = {.scope = scope,
                 .top = CF_NEW(scope, cf_candidate, top),
                 .top_wanted = top,
                 .max_new = max_new,
                 .streams = prints && !cli_flag(args, "--json"),
                 .stream.line.scope = scope};

    if (!cli_value(args, "--tokens") == !cli_value(args, "--prompt"))
        cf_fail(CF_USAGE, "give either --tokens 1,2,3 or --prompt TEXT");
    s.file = cf_container_load(scope, &math.ops, args->operands[0],
                               cli_flag(args, "--no-verify") ? CF_DEPTH_OPEN : CF_DEPTH_VERIFY);
    if (s.file->cmf && s.file->cmf->is_skill_file) /* which says more than that it has no tokenizer */
        cf_model_load(scope, s.file, &(cf_model_options){0});
    read_input(&s, args, prints);
    s.choice =
        cli_choose_model(scope, args, &math, s.file, s.tokens + s.has_added_bos, s.count - s.has_added_bos);

    const size_t context = s.choice.model->settings.max_positions;
    if (context && s.count > context)
        cli_complain(scope, "warning: the input has %zu tokens, and max_position_embeddings is %zu", s.count,
                     context);
    s.result =
        cf_infer_recorded(scope, &math, s.choice.model,
                          (cf_inference){.tokens = s.tokens,
                                         .count = s.count,
                                         .max_new = max_new,
                                         .stops = s.special.stops,
                                         .stop_count = cli_flag(args, "--no-stop") ? 0 : s.special.stop_count,
                                         .speculates = cli_flag(args, "--speculate"),
                                         .observer = {see_step, &s},
                                         .listener = {hear_token, &s}},
                          &recording);
    cli_progress_end();
    if (max_new == 0)
        rank_next_tokens(&s, s.result.last_logits);
    if (!s.is_finite) /* only now, so that the logits and the trace are there to look into */
        cf_fail(CF_INVALID, "the logits are not finite: `conform check` finds bad weights, and --trace the "
                            "first step that overflows");
    if (cli_flag(args, "--json"))
        print_json(&s);
    else if (max_new > 0)
        end_continuation(&s);
    return CLI_ALL_WELL;
}

const cli_command cli_command_forward = {
    .name = "forward",
    .operands = "FILE",
    .summary = "run the model: logits, a trace of each step, or the likeliest next tokens",
    .details =
        "FILE is P64, CMF, GGUF, or any shard of a set. No mask or skill is on unless it is asked for.\n"
        "Arrays are raw little-endian f32, or NumPy if the name ends in .npy.\n"
        "Whatever the file does not state, and so is assumed, is printed on stderr.",
    .examples = "conform forward model.cmf --prompt 'The capital of France is' --generate 20\n"
                "conform forward model.cmf --tokens 1,2,3 --engine reference -o logits.npy --trace steps\n"
                "conform forward model.cmf --tokens 1,2,3 --blend sql:0.7,prose:0.3\n"
                "conform forward raw.p64 --tokens 1,2,3 --config config.json",
    .options =
        (const cli_option[]){
            {"--tokens", "1,2,3", "the input, as ids, or - to read them; no BOS is added"},
            {"--prompt", "TEXT", "the input, as text; BOS is added if the tokenizer calls for it"},
            {"--no-bos", NULL, "never add BOS to the prompt"},
            {"-o", "OUT", "write the logits, [tokens, vocab]"},
            {"--trace", "DIR", "write each step's output as .npy, for `conform diff`"},
            {"--top", "N", "print the N likeliest next tokens (default 5)"},
            {"--generate", "N", "continue greedily, for N tokens or until a stop id"},
            {"--no-stop", NULL, "continue past stop ids"},
            {"--speculate", NULL, "continue with drafts from the MTP head; the tokens are the same"},
            {"--mtp", "OUT", "write the MTP head's draft logits, [tokens - 1, vocab]"},
            {"--task", "NAME", "apply this mask"},
            {"--skill", "ID", "put this skill's tensors in place of the backbone's"},
            {"--route", NULL, "use the skill whose subspace fits the input best, and print each fit"},
            {"--blend", "ID:W,...", "mix skills by these weights; or auto, for the two that fit best"},
            {"--blend-temperature", "T", "of --blend auto (default 0.4)"},
            {"--skill-mask", NULL, "apply the mask that the skill names as its input_mask_task"},
            {"--rms-eps", "X", "the norms' epsilon, which P64 does not store"},
            {"--rope", "PAIRING", "adjacent or half, which P64 does not store"},
            {"--config", "FILE", "the model's config.json, for a P64 file that lacks its settings"},
            {"--ignore-unused", NULL, "run even if the model has tensors that the pass has no use for"},
            {"--no-verify", NULL, "skip a CMF file's hashes, or the search for zeroed parts of a GGUF file"},
            CLI_COMPUTING_OPTIONS,
            {0}},
    .run = run,
};
