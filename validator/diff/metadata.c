/* All that two models hold besides their tensors. */
#include "base/text.h"
#include "sources/format.h"
#include "sources/settings_difference.h"
#include "validator/diff/text_parts.h"
#include "validator/format.h"

const char *const cf_aspect_names[] = {"settings", "tokenizer", "chat", "masks", "skills"};

void cf_diff_remark(cf_diff *diff, cf_aspect aspect, cf_bearing bearing, const char *format, ...)
{
    *CF_PUSH(diff->scope, diff->remarks, diff->remark_count) =
        (cf_remark){aspect, bearing, CF_FORMATTED(diff->scope, format), NULL};
}

static void remark_on_pairs(cf_diff *diff, cf_aspect aspect, cf_setting_pairs pairs)
{
    for (const cf_setting_pair *pair = pairs.items; pair && pair < pairs.items + pairs.count; pair++) {
        const bool a_lacks_it = strcmp(pair->a, "null") == 0;

        if (aspect >= CF_MASKS && (a_lacks_it || strcmp(pair->b, "null") == 0))
            cf_diff_remark(diff, aspect, CF_DIFFERENT, "only %s has %s", diff->labels[a_lacks_it], pair->key);
        else
            cf_diff_remark(diff, aspect, CF_DIFFERENT, "%s is %s in %s and %s in %s", pair->key, pair->a,
                           diff->labels[0], pair->b, diff->labels[1]);
        diff->remarks[diff->remark_count - 1].key = pair->key;
    }
}

static void remark_on_json(cf_diff *diff, cf_aspect aspect, const char *key, const cJSON *a, const cJSON *b)
{
    cf_setting_pairs pairs = {0};

    cf_json_difference(diff->scope, &pairs, key, a, b);
    remark_on_pairs(diff, aspect, pairs);
}

void cf_diff_numbers(cf_diff *diff, cf_aspect aspect, const char *key, double a, double b)
{
    remark_on_json(diff, aspect, key, &(cJSON){.type = cJSON_Number, .valuedouble = a},
                   &(cJSON){.type = cJSON_Number, .valuedouble = b});
}

void cf_diff_spare_rows(cf_diff *diff, uint64_t *a, uint64_t *b)
{
    const uint64_t x = cf_vocab_in_common(diff->a, diff->b);
    const uint64_t y = cf_vocab_in_common(diff->b, diff->a);

    if (x == diff->a->settings.vocab && y == diff->b->settings.vocab)
        return;
    *a = x;
    *b = y;
    cf_diff_remark(diff, CF_SETTINGS, CF_EXPLAINED,
                   "GGUF leaves out the embedding's rows past its %" PRIu64 " tokens", x);
}

/* Whether its settings and other maths tell all that it does. */
static bool is_described(const cf_source *source)
{
    return source->settings_fault.status == CF_OK || source->other_maths;
}

static bool is_read_in_full(const cf_source *source)
{
    return is_described(source) || cf_source_row_of(source->format)->has_explicit_settings;
}

static bool has_experts(const cf_source *source)
{
    for (size_t i = 0; i < source->tensors.count; i++)
        if (strstr(source->tensors.items[i].name, "exp")) /* as in experts, and in GGUF's ffn_up_exps */
            return true;
    return false;
}

static void compare_all_settings(cf_diff *diff)
{
    cf_settings a = diff->a->settings, b = diff->b->settings;

    cf_diff_spare_rows(diff, &a.vocab, &b.vocab);
    if (!has_experts(diff->a) && !has_experts(diff->b)) /* so nothing reads their settings */
        a.moe = b.moe = cf_settings_default().moe;
    remark_on_pairs(diff, CF_SETTINGS, cf_settings_difference(diff->scope, &a, &b));
    /* With scaled RoPE, converters disagree on whether this is the length before the scaling or after. */
    if (a.max_positions && b.max_positions && a.yarn.factor == 0 && a.rope.divisors.count == 0)
        cf_diff_numbers(diff, CF_SETTINGS, "max_position_embeddings", (double)a.max_positions,
                        (double)b.max_positions);
}

static void remark_on_faults(cf_diff *diff)
{
    const cf_source *const sides[] = {diff->a, diff->b};

    for (size_t side = 0; side < 2; side++)
        if (sides[side]->settings_fault.status != CF_OK)
            cf_diff_remark(diff, CF_SETTINGS, CF_UNDECIDED, "%s has more than was compared: %s",
                           diff->labels[side], sides[side]->settings_fault.message);
}

/* A key that we do not know may be a later release's way to state maths for which CMF has had none. */
static void compare_other_maths(cf_diff *diff)
{
    const cJSON *const none = cf_json_new_object(diff->scope);
    const size_t first = diff->remark_count;

    remark_on_json(diff, CF_SETTINGS, "", diff->a->other_maths ? diff->a->other_maths : none,
                   diff->b->other_maths ? diff->b->other_maths : none);
    for (size_t i = first;
         i < diff->remark_count && (diff->a->has_unknown_settings || diff->b->has_unknown_settings); i++)
        diff->remarks[i].bearing = CF_UNDECIDED;
}

/* Whether both say more than we can describe, in the same terms. */
static bool are_foreign_alike(const cf_source *a, const cf_source *b)
{
    return a->format == b->format && cf_source_row_of(a->format)->stated_settings &&
           a->settings_fault.status != CF_OK && b->settings_fault.status != CF_OK &&
           !(is_described(a) && is_described(b));
}

/* A key that only one config or GGUF file states may be at a default that we do not know. */
static void compare_stated_settings(cf_diff *diff)
{
    const cf_source_row *const row = cf_source_row_of(diff->a->format);
    cf_setting_pairs pairs = {0};

    cf_json_difference(diff->scope, &pairs, "", row->stated_settings(diff->scope, diff->a),
                       row->stated_settings(diff->scope, diff->b));
    remark_on_pairs(diff, CF_SETTINGS, pairs);
    for (size_t i = 0; i < pairs.count && !row->has_explicit_settings; i++)
        if (strcmp(pairs.items[i].a, "null") == 0 || strcmp(pairs.items[i].b, "null") == 0)
            diff->remarks[diff->remark_count - pairs.count + i].bearing = CF_UNDECIDED;
}

/* A format that is only read as a source has no rules of its own. */
static cf_comparison_row rules_of(const cf_source *source)
{
    return source->container ? *cf_validator_row_of(source->format)->comparison : (cf_comparison_row){0};
}

static void compare_settings(cf_diff *diff)
{
    const cf_comparison_row a = rules_of(diff->a);
    const cf_comparison_row b = rules_of(diff->b);
    const bool a_has_none = diff->a->extent == CF_NO_SETTINGS && !a.compare_settings;
    const bool b_has_none = diff->b->extent == CF_NO_SETTINGS && !b.compare_settings;

    if (are_foreign_alike(diff->a, diff->b)) {
        compare_stated_settings(diff);
    } else if (a_has_none || b_has_none) {
        cf_diff_remark(diff, CF_SETTINGS,
                       diff->a->states_settings && diff->b->states_settings ? CF_UNDECIDED : CF_EXPLAINED,
                       "not compared: %s states none that we can read", diff->labels[!a_has_none]);
    } else if (a.compare_settings) {
        a.compare_settings(diff);
    } else if (b.compare_settings) {
        b.compare_settings(diff);
    } else {
        if (is_read_in_full(diff->a) && is_read_in_full(diff->b))
            compare_all_settings(diff);
        if (is_described(diff->a) && is_described(diff->b))
            compare_other_maths(diff);
        else
            remark_on_faults(diff);
    }
}

void cf_diff_metadata(cf_diff *diff)
{
    const cf_source *const sides[] = {diff->a, diff->b};
    cJSON *masks[2];
    cJSON *skills[2];

    compare_settings(diff);
    cf_diff_text_parts(diff);
    for (size_t side = 0; side < 2; side++) {
        masks[side] = cf_json_new_object(diff->scope);
        skills[side] = cf_json_new_object(diff->scope);
        if (rules_of(sides[side]).list_additions)
            rules_of(sides[side])
                .list_additions(diff->scope, sides[side]->container, masks[side], skills[side]);
    }
    remark_on_json(diff, CF_MASKS, "", masks[0], masks[1]);
    remark_on_json(diff, CF_SKILLS, "", skills[0], skills[1]);
}
