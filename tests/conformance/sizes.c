/* That the cases of sizes and of unusual files catch the mistakes that they are for. The reader here takes
 * its offsets from the specs' tables, and makes one mistake when told to. */
#include "base/file.h"
#include "base/text.h"
#include "conformance/fuzz/mutator.h"
#include "conformance/runner/judge.h"
#include "conformance/suite/dtypes/answer.h"
#include "conformance/suite/dtypes/probe.h"
#include "conformance/suite/text/ids.h"
#include "conformance/suite/text/spelling.h"
#include "reference/cmf/file.h"
#include "tests/support/cases.h"
#include "tests/support/test.h"

typedef enum {
    NONE,
    /* These keep so many bits. */
    COUNT,
    NAME_OFFSET,
    NAME_LENGTH,
    DIMENSION,
    SECTION_OFFSET,
    PAYLOAD_OFFSET,
    /* These take names or payloads to follow each other, in the order of the records. */
    NAMES_IN_TURN,
    PAYLOADS_IN_TURN,
    /* These match a name by so many bytes, or loosely. */
    FIRST_BYTES,
    ASKED_IS_PREFIX,
    STORED_IS_PREFIX,
    ASKED_IS_SUFFIX,
    STORED_IS_SUFFIX,
    ANY_CASE,
} mistake;

typedef struct {
    const char *id; /* after "FORMAT/payload." */
    mistake mistake;
    unsigned amount;
} row;

typedef struct {
    cf_scope *scope;
    cf_span file;
    row row;
} reader;

static uint64_t narrowed(const reader *r, mistake kind, uint64_t value)
{
    return r->row.mistake == kind ? value % (UINT64_C(1) << r->row.amount) : value;
}

static uint64_t load(const reader *r, uint64_t at, size_t width)
{
    return cf_peek(&(cf_buffer){.data = (uint8_t *)r->file.data, .size = r->file.size}, at, width);
}

/* None, where a wrapped offset has found no count. */
static uint64_t count_at(const reader *r, uint64_t at, size_t width)
{
    return load(r, at, width) < r->file.size ? narrowed(r, COUNT, load(r, at, width)) : 0;
}

static void read_dims(const reader *r, cf_tensor *tensor, uint64_t at)
{
    for (uint32_t i = 0; i < tensor->rank; i++)
        tensor->dims[i] = narrowed(r, DIMENSION, load(r, at + 4 * (uint64_t)i, 4));
}

static cf_tensors read_cmf(const reader *r)
{
    const uint64_t directory = narrowed(r, SECTION_OFFSET, load(r, 0x20, 8));
    const uint64_t pool = directory + load(r, directory + 8, 8);
    const uint64_t count = count_at(r, directory, 8);
    cf_tensors tensors = {.items = CF_NEW(r->scope, cf_tensor, count), .count = count};

    for (uint64_t i = 0, next_name = 0, next_payload = 0; i < count; i++) {
        const uint64_t record = directory + 16 + 56 * i;
        const uint64_t name =
            r->row.mistake == NAMES_IN_TURN ? next_name : narrowed(r, NAME_OFFSET, load(r, record, 4));
        const uint64_t length = narrowed(r, NAME_LENGTH, load(r, record + 4, 2));
        const uint64_t offset = r->row.mistake == PAYLOADS_IN_TURN ? next_payload : load(r, record + 32, 8);

        tensors.items[i] =
            (cf_tensor){.name = cf_text_from_bytes(r->scope, cf_slice(r->file, pool + name, length)),
                        .dtype_id = (uint32_t)load(r, record + 6, 1),
                        .rank = (uint32_t)load(r, record + 7, 1),
                        .offset = load(r, 0x30, 8) + narrowed(r, PAYLOAD_OFFSET, offset)};
        read_dims(r, &tensors.items[i], record + 8);
        next_name += length;
        next_payload = cf_round_up(offset + load(r, record + 40, 8), 64);
    }
    return tensors;
}

static cf_tensors read_p64(const reader *r)
{
    const uint64_t table = narrowed(r, SECTION_OFFSET, load(r, 12, 4));
    const uint64_t count = count_at(r, 36, 4);
    cf_tensors tensors = {.items = CF_NEW(r->scope, cf_tensor, count), .count = count};

    for (uint64_t i = 0, next_name = 1, next_payload = load(r, table + 32, 4); i < count; i++) {
        const uint64_t entry = table + 64 * i;
        const uint64_t name =
            load(r, 24, 4) +
            (r->row.mistake == NAMES_IN_TURN ? next_name : narrowed(r, NAME_OFFSET, load(r, entry, 4)));
        const uint64_t length = narrowed(r, NAME_LENGTH, strlen((const char *)r->file.data + name));
        const uint64_t offset = r->row.mistake == PAYLOADS_IN_TURN ? next_payload : load(r, entry + 32, 4);

        tensors.items[i] = (cf_tensor){.name = cf_text_from_bytes(r->scope, cf_slice(r->file, name, length)),
                                       .dtype_id = (uint32_t)load(r, entry + 6, 2),
                                       .rank = (uint32_t)load(r, entry + 12, 4),
                                       .offset = narrowed(r, PAYLOAD_OFFSET, offset)};
        read_dims(r, &tensors.items[i], entry + 16);
        next_name += length + 1;
        next_payload = cf_round_up(offset + load(r, entry + 36, 4), load(r, 40, 4));
    }
    return tensors;
}

static bool matches(row r, const char *stored, const char *asked)
{
    switch (r.mistake) {
    case FIRST_BYTES:
        return strncmp(stored, asked, r.amount) == 0;
    case ASKED_IS_PREFIX:
        return cf_after_prefix(stored, asked) != NULL;
    case STORED_IS_PREFIX:
        return cf_after_prefix(asked, stored) != NULL;
    case ASKED_IS_SUFFIX:
        return cf_ends_with(stored, asked);
    case STORED_IS_SUFFIX:
        return cf_ends_with(asked, stored);
    case ANY_CASE:
        return strcasecmp(stored, asked) == 0;
    default:
        return strcmp(stored, asked) == 0;
    }
}

static bool passes(cf_trial *trial, row r, bool takes_last_match)
{
    static cf_tensors (*const readers[])(const reader *) = {[CF_P64] = read_p64, [CF_CMF] = read_cmf};
    const cf_span file = cf_file_map(trial->scope, trial->file);
    cf_tensors tensors = readers[trial->test->format](&(reader){trial->scope, file, r});
    cJSON *const entry = cf_json_new_object(trial->scope);
    const cf_tensor *found = NULL;

    if (trial->test->op == &cf_operation_list) {
        cf_operation_list.export(&(cf_trial){.scope = trial->scope, .expected = &tensors}, entry);
    } else {
        for (size_t i = 0; i < tensors.count && (!found || takes_last_match); i++)
            if (matches(r, tensors.items[i].name, cf_json_text(trial->request, "tensor")))
                found = &tensors.items[i];
        if (!found)
            return false;

        uint64_t size = sizeof(float);
        for (uint32_t i = 0; i < found->rank; i++)
            size *= found->dims[i];
        if (cf_add(found->offset, size) > file.size) /* a wrong offset may lead out of the file */
            return false;
        cf_trial_put_file(trial, cf_path_name(trial->out), cf_slice(file, found->offset, size));
    }

    const cf_reply reply = {.status = CF_REPLY_OK, .body = cf_json_get(entry, "expected"), .message = ""};
    return cf_judge(trial, trial->test->op, &reply).outcome == CF_OUTCOME_PASS;
}

static void assert_caught(cf_scope *scope, const char *format, const row *rows, size_t count)
{
    for (const row *r = rows; r < rows + count; r++) {
        CF_SCRATCH(own, scope);
        cf_trial *const trial = test_case(own, cf_sprintf(own, "%s/payload.%s", format, r->id));

        if (!passes(trial, (row){0}, false))
            test_fail("%s fails a sound reader", trial->test->id);
        if (passes(trial, *r, false) || passes(trial, *r, true))
            test_fail("%s misses its mistake", trial->test->id);
    }
}

TEST(a_narrow_field_or_a_loose_lookup_fails_its_case)
{
    static const row both[] = {
        {"list/tensors/300", COUNT, 8},
        {"list/tensors/1100", COUNT, 10},
        {"decode/tensors/300", COUNT, 8},
        {"decode/tensors/1100", COUNT, 10},
        {"decode/tensors/65600", COUNT, 16},
        {"list/names-past-64k", NAME_OFFSET, 16},
        {"decode/names-past-64k", NAME_OFFSET, 16},
        {"list/name-last-byte/256", NAME_LENGTH, 8},
        {"list/dimension/first", DIMENSION, 16},
        {"list/dimension/second", DIMENSION, 16},
        {"list/dimension/fourth", DIMENSION, 16},
        {"list/dimension-past-31-bits", DIMENSION, 31},
        {"decode/dimension/first", DIMENSION, 16},
        {"decode/dimension/second", DIMENSION, 16},
        {"decode/dimension/fourth", DIMENSION, 16},
        {"decode/payload-past/16-mib", PAYLOAD_OFFSET, 24},
        {"decode/payload-past/2-gib", PAYLOAD_OFFSET, 31},
        {"list/name-shared-bytes", NAMES_IN_TURN, 0},
        {"list/name-moved/first", NAMES_IN_TURN, 0},
        {"decode/name-moved/middle", NAMES_IN_TURN, 0},
        {"decode/after-a-gap/middle", PAYLOADS_IN_TURN, 0},
        {"decode/name-last-byte/64", FIRST_BYTES, 64},
        {"decode/name-last-byte/256", FIRST_BYTES, 256},
        {"decode/name-last-byte/4096", FIRST_BYTES, 4096},
        {"decode/name-is-a-prefix", ASKED_IS_PREFIX, 0},
        {"decode/name-has-prefixes", STORED_IS_PREFIX, 0},
        {"decode/name-is-a-suffix", ASKED_IS_SUFFIX, 0},
        {"decode/name-has-suffixes", STORED_IS_SUFFIX, 0},
        {"decode/name-case", ANY_CASE, 0},
    };
    static const row cmf[] = {
        {"list/name-length/32769", NAME_LENGTH, 15},
        {"list/header-past-1m", SECTION_OFFSET, 20},
        {"decode/section-gap/directory/70000", SECTION_OFFSET, 16},
        {"list/sections-past-4-gib", SECTION_OFFSET, 32},
        {"decode/sections-past-4-gib", SECTION_OFFSET, 32},
        {"decode/payload-past/4-gib", PAYLOAD_OFFSET, 32},
        {"list/records-shuffled/first", NAMES_IN_TURN, 0},
        {"decode/records-shuffled/first", PAYLOADS_IN_TURN, 0},
    };
    static const row p64[] = {
        {"list/name-length", NAME_LENGTH, 16},
        {"list/name-at-zero", NAMES_IN_TURN, 0},
        {"decode/section-gap/tensors/70000", SECTION_OFFSET, 16},
        {"decode/payload-past/almost-4-gib", PAYLOAD_OFFSET, 31},
        {"decode/packed/inside", PAYLOADS_IN_TURN, 0},
        {"decode/layers", COUNT, 11},
    };

    assert_caught(scope, "cmf", both, CF_COUNT(both));
    assert_caught(scope, "p64", both, CF_COUNT(both));
    assert_caught(scope, "cmf", cmf, CF_COUNT(cmf));
    assert_caught(scope, "p64", p64, CF_COUNT(p64));
}

typedef struct {
    const char *variant;
    uint64_t rows, cols; /* past which an index wraps */
} bound;

/* Neither what a wrapped index finds, nor the zeros that a dropped remainder leaves, may pass. */
static void assert_needs_every_index(cf_scope *scope, const cf_case *test, bound b)
{
    const cf_payload payload = cf_probe_tensor(scope, test->data, CF_PROBE_NAME).payload;
    const uint64_t count = cf_payload_elements(&payload);
    const float *const right = cf_decode_all(scope, &payload);
    float *const wrapped = CF_NEW(scope, float, count);
    float *const tiled = CF_NEW(scope, float, count);
    uint64_t first;

    for (uint64_t i = 0; i < count; i++) {
        const uint64_t r = i / payload.cols;
        const uint64_t c = i % payload.cols;
        const bool is_remainder =
            b.rows < UINT64_MAX ? r >= payload.rows / 2 * 2 : c >= payload.cols / 512 * 512;

        wrapped[i] = right[r % b.rows * payload.cols + c % b.cols];
        tiled[i] = is_remainder ? 0 : right[i];
    }
    if (cf_count_wrong(&payload, right, wrapped, &first) == 0 ||
        cf_count_wrong(&payload, right, tiled, &first) == 0)
        test_fail("%s misses its mistake", test->id);
}

TEST(every_dtype_has_rows_and_columns_past_each_bound)
{
    const cf_dtype *dtype;

    for (size_t d = 0; (dtype = cf_dtype_at(d)); d++) {
        const bool has_long_blocks = dtype->block_elements > CF_GROUP;
        const bound bounds[] = {
            {"many-rows", has_long_blocks ? 256 : 1024, UINT64_MAX},
            {"long-rows", UINT64_MAX, 8192},
            dtype->is_quantised && !dtype->extra_size
                ? (bound){"elements-past-18-bits", (1 << 18) / 768, UINT64_MAX}
                : (bound){"rows-past-16-bits", 65536, UINT64_MAX},
            dtype == &cmf_q1t ? (bound){"widest", UINT64_MAX, 32768}
                              : (bound){"columns-past-16-bits", UINT64_MAX, 65536},
        };

        for (size_t i = 0; cf_dtype_is_in_spec(dtype) && i < CF_COUNT(bounds); i++) {
            CF_SCRATCH(own, scope);
            const cf_case *const test = test_find_case(cf_dtype_case_id(
                &(cf_suite){.scope = own}, cf_dtype_format(dtype), "dequantize", dtype, bounds[i].variant));

            assert_needs_every_index(own, test, bounds[i]);
        }
    }
}

TEST(overlays_hold_over_65535_outliers)
{
    static const struct {
        const char *id;
        uint64_t entry_size;
    } overlays[] = {{"cmf/dequantize/q1s/rows-past-16-bits", 6}, {"cmf/dequantize/q1t/rows-past-16-bits", 4}};

    for (size_t i = 0; i < CF_COUNT(overlays); i++) {
        const cf_payload p =
            cf_probe_tensor(scope, test_find_case(overlays[i].id)->data, CF_PROBE_NAME).payload;

        assert_true((p.size - cf_dtype_size(p.dtype, p.rows, p.cols)) / overlays[i].entry_size > 65536);
    }
}

static const cJSON *ids_due(const cf_trial *trial)
{
    return cf_json_get(((const cf_text_answer *)trial->expected)->golden, "ids");
}

static cf_vocabulary *vocabulary_in(const cf_trial *trial)
{
    return cf_vocabulary_of(trial->scope,
                            cf_container_load(trial->scope, trial->ops, trial->file, CF_DEPTH_OPEN));
}

static bool tokenizes(const cf_trial *trial, const cf_vocabulary *vocabulary, size_t most_bytes)
{
    const char *const text = cf_json_text(trial->request, "text");
    const char *const kept = cf_sprintf(trial->scope, "%.*s", (int)cf_min(strlen(text), most_bytes), text);

    return cJSON_Compare(cf_ids_of_text(trial->scope, vocabulary, kept), ids_due(trial), true);
}

/* A rank that wraps puts the merges past the bound before those short of it. */
static cf_vocabulary *with_wrapped_ranks(const cf_trial *trial, size_t limit)
{
    cf_vocabulary *const vocabulary = vocabulary_in(trial);
    const size_t count = vocabulary->merge_count;
    cf_merge *const merges = CF_NEW(trial->scope, cf_merge, count);

    assert_true(count > limit);
    for (size_t i = 0; i < count; i++)
        merges[i] = vocabulary->merges[(i + limit) % count];
    vocabulary->merges = merges;
    cf_vocabulary_resolve(trial->scope, vocabulary);
    return vocabulary;
}

static size_t longest_token_due(const cf_trial *trial, uint64_t *highest_id)
{
    const cf_vocabulary *const vocabulary = vocabulary_in(trial);
    size_t longest = 0;

    for (const cJSON *id = ids_due(trial)->child; id; id = id->next) {
        longest = cf_max(longest, cf_vocabulary_text(vocabulary, (uint64_t)id->valuedouble).size);
        *highest_id = cf_max(*highest_id, (uint64_t)id->valuedouble);
    }
    return longest;
}

TEST(narrow_ranks_ids_tokens_and_texts_fail_their_cases)
{
    CF_EACH_TESTED_FORMAT (format) {
        const char *const topic = cf_sprintf(scope, "%s/tokenize/sizes", cf_format_names[format]);
        const cf_trial *trial;
        uint64_t highest_id = 0;

        for (unsigned bits = 8; bits <= 16; bits += 8) {
            trial = test_case(scope, cf_sprintf(scope, "%s/ranks-past-%u-bits", topic, bits));
            assert_false(tokenizes(trial, with_wrapped_ranks(trial, (size_t)1 << bits), SIZE_MAX));
            longest_token_due(trial, &highest_id);
            assert_true(highest_id >> bits > 0);
        }
        trial = test_case(scope, cf_sprintf(scope, "%s/long-text", topic));
        assert_true(tokenizes(trial, vocabulary_in(trial), SIZE_MAX));
        assert_false(tokenizes(trial, vocabulary_in(trial), 65536));
        trial = test_case(scope, cf_sprintf(scope, "%s/long-word", topic));
        assert_true(longest_token_due(trial, &highest_id) > 256);
        trial = test_case(scope, cf_sprintf(scope, "%s/unused-token", topic));
        assert_true(cf_vocabulary_text(vocabulary_in(trial), 0).size > 65536);
    }

    const cf_trial *const trial = test_case(scope, "cmf/tokenize/sizes/many-added");
    cf_vocabulary *const vocabulary = vocabulary_in(trial);
    vocabulary->added_count = 256;
    assert_false(tokenizes(trial, vocabulary, SIZE_MAX));
}

TEST(late_damage_lies_in_the_tail_that_chunks_leave)
{
    static const char *const ids[] = {"cmf/hash.header/past-1m",       "cmf/hash.section/past-1m",
                                      "cmf/hash.directory/past-1m",    "cmf/hash.tensor/past-4m",
                                      "p64/checksum.metadata/past-1m", "p64/checksum.tensor/past-4m"};

    for (size_t i = 0; i < CF_COUNT(ids); i++) {
        const cf_trial *const trial = test_case(scope, ids[i]);
        const cf_span damaged = cf_file_map(scope, trial->file);
        const cf_span sound = cf_file_map(scope, test_case(scope, trial->test->twin_id)->file);
        const size_t chunk = (size_t)(cf_ends_with(ids[i], "4m") ? 4 : 1) << 20;

        assert_int_equal(damaged.size, sound.size);
        assert_memory_equal(damaged.data, sound.data, chunk);
        assert_memory_not_equal(damaged.data, sound.data, sound.size);
    }
}

TEST(neighbouring_shards_are_laid_out_differently)
{
    const cf_trial *const trial = test_case(scope, "cmf/shard.missing/none-of-259");
    const cf_container *const set = cf_container_load(scope, trial->ops, trial->file, CF_DEPTH_VERIFY);

    assert_int_equal(set->shard_count, 259);
    assert_int_equal(set->tensors.count, 21 + 1 + 400);
    for (size_t i = 1; i < set->shard_count; i++) {
        const cf_range *const own = set->shards[i]->cmf->sections;
        const cf_range *const previous = set->shards[i - 1]->cmf->sections;

        assert_int_not_equal(own[CMF_DIRECTORY].offset, previous[CMF_DIRECTORY].offset);
        assert_int_not_equal(own[CMF_DATA].offset, previous[CMF_DATA].offset);
    }
}

TEST(every_spelling_means_the_same)
{
    const cJSON *const tree = test_parse_json(scope, "{\"a\":[1,-2.5e-7,{},[],null,true],\"\\u00e9\":{\"b\":"
                                                     "\"\\\"\\\\\\u0000\",\"c\":\"\\ud83d\\ude42\"}}");

    for (unsigned spellings = 0; spellings < 1 << CF_SPELLING_COUNT; spellings++) {
        const cJSON *const again =
            test_parse_json(scope, cf_text_from_bytes(scope, cf_json_respell(scope, tree, spellings)));

        assert_int_equal(cJSON_GetArraySize(again), spellings & CF_SPELL_DECOYS ? 6 : 2);
        for (const cJSON *member = tree->child; member; member = member->next)
            assert_true(cJSON_Compare(member, cf_json_get(again, member->string), true));
    }
    assert_string_equal(
        cf_text_from_bytes(
            scope, cf_json_respell(scope, test_parse_json(scope, "{\"a\":\"\xf0\x9f\x99\x82\",\"b\":1}"),
                                   CF_SPELL_ESCAPED | CF_SPELL_REVERSED)),
        "{\"\\u0062\":1,\"\\u0061\":\"\\uD83D\\ude42\"}");
}
