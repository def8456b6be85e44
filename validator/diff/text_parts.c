#include "validator/diff/text_parts.h"

#include "base/buffer.h"
#include "base/text.h"
#include "sources/format.h"
#include "sources/hf/folder_text.h"
#include "sources/tokenizer/compare.h"
#include "sources/tokenizer/names.h"

typedef struct {
    cf_scope *scope;
    const char *label;
    const cf_source *source;
    const cf_vocabulary *vocabulary; /* or NULL */
    cf_roles roles;
} side;

static const cf_source_row *row_of(const cf_source *source)
{
    return cf_source_row_of(source->format);
}

static cf_bearing different_unless(bool is_explained)
{
    return is_explained ? CF_EXPLAINED : CF_DIFFERENT;
}

static void read_vocabulary(cf_scope *unused, void *arg)
{
    side *const s = arg;
    const cf_vocabulary *const vocabulary = cf_source_vocabulary(s->scope, s->source);

    (void)unused;
    s->roles = cf_source_roles(s->scope, s->source, vocabulary);
    s->vocabulary = vocabulary;
}

static void read_side(side *s, cf_error *error)
{
    if (cf_try_input(error, read_vocabulary, s) != CF_OK)
        s->roles = cf_source_roles(s->scope, s->source, NULL);
}

static void ask_if_amended(cf_scope *scope, void *arg)
{
    side *const s = arg;

    if (cf_source_vocabulary(scope, s->source)->is_amended)
        s->source = NULL;
}

bool cf_has_whole_tokenizer_json(const cf_source *source)
{
    side s = {.source = source};

    if (source->tokenizer_json.size > 0 && source->folder_text)
        cf_try_input(&(cf_error){0}, ask_if_amended, &s);
    return source->tokenizer_json.size > 0 && s.source;
}

/* Whether a file without the other's tokenizer or template has lost it. Loose weights never had one. */
static bool should_hold_text_parts(const cf_source *source)
{
    return row_of(source)->holds_tokenizer || cf_source_is_gguf_style(source);
}

static void remark_on_lack(cf_diff *diff, const side *lacking)
{
    const cf_source *const source = lacking->source;

    if (source->folder_text && source->folder_text->unread)
        cf_diff_remark(diff, CF_TOKENIZER, CF_UNDECIDED, "%s has it only as %s, which we cannot read",
                       lacking->label, source->folder_text->unread);
    else
        cf_diff_remark(diff, CF_TOKENIZER,
                       different_unless(!should_hold_text_parts(source) ||
                                        (source->gguf && diff->a->format != diff->b->format)),
                       "%s has none", lacking->label);
}

static const cf_vocabulary *as_its_class_runs_it(const side *s)
{
    return s->source->folder_text ? cf_folder_class_vocabulary(s->scope, s->source, s->vocabulary)
                                  : s->vocabulary;
}

typedef struct {
    const side *a, *b;
    cf_gap gap;
} comparison;

/* What transformers does to a folder's tokenizer that we do not follow; "" if nothing. */
static const char *unfollowed(const side *s)
{
    const char *const class = cf_folder_class(s->scope, s->source, s->vocabulary);
    const bool splits = cJSON_IsTrue(cf_json_get(s->source->folder_text->settings, "split_special_tokens"));

    return cf_sprintf(s->scope, "%s%s", class && !cf_is_known_class(class) ? class : "",
                      splits ? " split_special_tokens" : "");
}

/* A file is faithful to a folder if it follows either tokenizer.json or the class that transformers picks. */
static void find_gap(cf_scope *unused, void *arg)
{
    comparison *const c = arg;
    const cf_vocabulary *const a = as_its_class_runs_it(c->a);
    const cf_vocabulary *const b = as_its_class_runs_it(c->b);
    const bool are_folders = c->a->source->folder_text && c->b->source->folder_text;

    (void)unused;
    c->gap = are_folders ? cf_vocabulary_gap(c->a->scope, a, b)
                         : cf_vocabulary_gap(c->a->scope, c->a->vocabulary, c->b->vocabulary);
    if (are_folders && c->gap.kind < CF_GAP_UNPROVEN && strcmp(unfollowed(c->a), unfollowed(c->b)) != 0)
        c->gap = (cf_gap){CF_GAP_UNPROVEN,
                          "they differ in a tokenizer_class or split_special_tokens that we cannot run"};
    if (!are_folders && c->gap.kind > CF_GAP_OF_FORMAT && (a != c->a->vocabulary || b != c->b->vocabulary)) {
        const cf_gap other = cf_vocabulary_gap(c->a->scope, a, b);

        c->gap = other.kind < c->gap.kind ? other : c->gap;
    }
}

static void compare_vocabularies(cf_diff *diff, const side *a, const side *b)
{
    static const cf_bearing bearings[] = {
        [CF_GAP_OF_FORMAT] = CF_EXPLAINED, [CF_GAP_UNPROVEN] = CF_UNDECIDED, [CF_GAP_PROVEN] = CF_DIFFERENT};
    comparison c = {.a = a, .b = b};
    cf_error error;

    if (cf_try_input(&error, find_gap, &c) != CF_OK)
        cf_diff_remark(diff, CF_TOKENIZER, CF_UNDECIDED, "not compared: %s", error.message);
    else if (c.gap.kind != CF_NO_GAP)
        cf_diff_remark(diff, CF_TOKENIZER, bearings[c.gap.kind], "%s", c.gap.message);
}

/* A broken tokenizer is not the same as a sound one. Of any other pair, only equal bytes say anything. */
static void remark_on_errors(cf_diff *diff, const side sides[2], const cf_error errors[2])
{
    if (diff->a->tokenizer_json.size > 0 && cf_span_equal(diff->a->tokenizer_json, diff->b->tokenizer_json) &&
        errors[0].status == errors[1].status)
        return;
    for (size_t i = 0; i < 2; i++)
        if (errors[i].status != CF_OK)
            cf_diff_remark(diff, CF_TOKENIZER,
                           errors[i].status == CF_INVALID && sides[!i].vocabulary ? CF_DIFFERENT
                                                                                  : CF_UNDECIDED,
                           "that of %s cannot be read: %s", sides[i].label, errors[i].message);
}

static const char *id_text(cf_scope *scope, uint32_t id)
{
    return id == CF_NO_TOKEN ? "absent" : cf_sprintf(scope, "%" PRIu32, id);
}

static bool template_holds(const side *s, cf_span text)
{
    const char *const template = s->source->chat_template;
    return template && text.size > 0 && memmem(template, strlen(template), text.data, text.size);
}

/* Where no prompt starts with BOS, it counts only through the template, and converters may take it from
 * config.json. */
static void compare_bos(cf_diff *diff, const side *a, const side *b)
{
    const cf_roles *const x = &a->roles;
    const cf_roles *const y = &b->roles;
    const bool are_in_templates =
        template_holds(a, cf_span_of("bos_token")) && template_holds(b, cf_span_of("bos_token"));
    const side *const lacking = x->bos == CF_NO_TOKEN ? a : y->bos == CF_NO_TOKEN ? b : NULL;
    const side *const other = lacking == a ? b : a;

    if (x->bos == y->bos ||
        (lacking && (!lacking->vocabulary || row_of(other->source)->must_name_bos_and_eos)))
        return;
    cf_diff_remark(
        diff, CF_CHAT,
        different_unless(!are_in_templates &&
                         (x->bos == y->config_bos || y->bos == x->config_bos ||
                          (lacking && lacking->source->folder_text && !other->source->folder_text))),
        "the BOS token is %s in %s and %s in %s", id_text(diff->scope, x->bos), a->label,
        id_text(diff->scope, y->bos), b->label);
}

static void compare_frames(cf_diff *diff, const side *a, const side *b)
{
    const char *const x = cf_frame_text(diff->scope, a->roles.frame);
    const char *const y = cf_frame_text(diff->scope, b->roles.frame);

    if (!a->vocabulary || !b->vocabulary || strcmp(x, y) == 0)
        compare_bos(diff, a, b);
    else if (!a->roles.frame.before != !b->roles.frame.before)
        cf_diff_remark(diff, CF_CHAT, CF_DIFFERENT, "only %s starts a text with BOS",
                       (a->roles.frame.before ? a : b)->label);
    else
        cf_diff_remark(diff, CF_CHAT, CF_DIFFERENT, "BOS and EOS make a prompt \"%s\" in %s and \"%s\" in %s",
                       x, a->label, y, b->label);
}

static cf_span text_of(const side *s, uint32_t id)
{
    return s->vocabulary ? cf_vocabulary_text(s->vocabulary, id) : (cf_span){0};
}

/* Whether the lack of a stop that only some software makes is a loss: it must be what ends a turn. */
static bool is_needed(const cf_diff *diff, const side *holder, const side *lacking, uint32_t id)
{
    const cf_span text = text_of(holder, id);
    const bool is_source = diff->kinship == (holder->source == diff->a ? CF_B_FROM_A : CF_A_FROM_B);

    if (holder->source->format == lacking->source->format)
        return true;
    if (lacking->source->folder_text)
        return false;
    if (holder->source->folder_text)
        return template_holds(holder, text) || template_holds(holder, cf_span_of("eos_token"));
    return cf_use_of_name(text) == CF_ENDS_TURN &&
           (is_source || template_holds(holder, text) || template_holds(lacking, text));
}

static bool is_excused(const cf_diff *diff, const side *holder, const side *lacking, const cf_stop *stop)
{
    const bool is_first = stop == holder->roles.stops;
    const cf_span text = text_of(holder, stop->id);

    if (lacking->roles.stop_count == 0 &&
        (row_of(holder->source)->must_name_bos_and_eos || stop->kind == CF_IMPLIED_STOP))
        return true;
    /* The lack of a tokenizer is judged by itself. */
    if (lacking->roles.stop_count == 0 && !lacking->vocabulary)
        return holder->vocabulary || !row_of(lacking->source)->holds_stops_apart;
    /* A converter may add, as llama.cpp does, the token with which the folder's own template ends a turn. */
    if (lacking->source->folder_text && !holder->source->folder_text &&
        cf_use_of_name(text) == CF_ENDS_TURN && template_holds(lacking, text))
        return true;
    if (!is_first && lacking->roles.stop_count > 0 && lacking->roles.is_full)
        return true;
    return stop->kind == CF_IMPLIED_STOP && !is_needed(diff, holder, lacking, stop->id);
}

static void compare_stops(cf_diff *diff, const side *holder, const side *lacking)
{
    cf_buffer lost[2] = {{.scope = diff->scope}, {.scope = diff->scope}};

    for (size_t i = 0; i < holder->roles.stop_count; i++) {
        const cf_stop *const stop = &holder->roles.stops[i];
        const cf_stop *const other = cf_find_stop(&lacking->roles, stop->id);

        if (stop->kind == CF_OVERRULED_STOP || (other && other->kind != CF_OVERRULED_STOP))
            continue;

        const cf_span text = text_of(holder, stop->id);
        cf_buffer *const list =
            &lost[(other && !holder->source->folder_text) || is_excused(diff, holder, lacking, stop)];
        cf_buffer_printf(list, "%s%" PRIu32, list->size ? ", " : "", stop->id);
        if (text.data)
            cf_buffer_printf(list, " (%s)", cf_text_from_bytes(diff->scope, text));
    }
    for (size_t excused = 0; excused < 2; excused++)
        if (lost[excused].size > 0)
            cf_diff_remark(diff, CF_CHAT, different_unless(excused), "only %s has the stop token %s",
                           holder->label, cf_buffer_text(&lost[excused]));
}

static void compare_padding(cf_diff *diff, const side *a, const side *b)
{
    if (a->roles.pad != b->roles.pad && a->roles.pad != CF_NO_TOKEN && b->roles.pad != CF_NO_TOKEN &&
        diff->a->format == diff->b->format)
        cf_diff_remark(diff, CF_CHAT, CF_DIFFERENT,
                       "the padding token is %" PRIu32 " in %s and %" PRIu32 " in %s", a->roles.pad, a->label,
                       b->roles.pad, b->label);
}

static void compare_templates(cf_diff *diff)
{
    const char *const a = diff->a->chat_template;
    const char *const b = diff->b->chat_template;
    const cf_source *const lacking = a ? diff->b : diff->a;
    size_t same = 0;

    if (!a != !b)
        cf_diff_remark(diff, CF_CHAT,
                       different_unless(!should_hold_text_parts(lacking) || !row_of(lacking)->holds_template),
                       "%s has no template", diff->labels[!b]);
    if (!a || !b || strcmp(a, b) == 0)
        return;
    while (a[same] == b[same])
        same++;
    cf_diff_remark(diff, CF_CHAT, CF_DIFFERENT, "the templates differ from byte %zu on", same);
}

void cf_diff_text_parts(cf_diff *diff)
{
    side sides[2] = {{.scope = diff->scope, .label = diff->labels[0], .source = diff->a},
                     {.scope = diff->scope, .label = diff->labels[1], .source = diff->b}};
    cf_error errors[2] = {0};

    read_side(&sides[0], &errors[0]);
    read_side(&sides[1], &errors[1]);
    if (errors[0].status != CF_OK || errors[1].status != CF_OK)
        remark_on_errors(diff, sides, errors);
    else if (sides[0].vocabulary && sides[1].vocabulary)
        compare_vocabularies(diff, &sides[0], &sides[1]);
    else if (sides[0].vocabulary || sides[1].vocabulary)
        remark_on_lack(diff, &sides[sides[0].vocabulary != NULL]);
    compare_frames(diff, &sides[0], &sides[1]);
    compare_stops(diff, &sides[0], &sides[1]);
    compare_stops(diff, &sides[1], &sides[0]);
    compare_padding(diff, &sides[0], &sides[1]);
    compare_templates(diff);
}
