#include "reference/cmf/layout.h"
#include "reference/parser.h"
#include "tests/support/plain_file.h"
#include "tests/support/test.h"

static const cf_report *read_by(cf_scope *scope, cf_format format, const cf_edition *edition)
{
    cf_buffer file = test_plain_file(scope, format, 2, 1);
    cf_report *const report = cf_report_new(scope, "m");
    cf_reading reading = {.ops = &test_reference_ops, .depth = CF_DEPTH_VERIFY};

    reading.editions[format] = edition;
    assert_ptr_equal(cf_container_read(scope, report, CF_NO_FORMAT, cf_buffer_span(&file), &reading)->edition,
                     edition);
    return report;
}

TEST(an_edition_decides_which_features_are_known_and_which_clauses_hold)
{
    static const cf_clause_id clauses[] = {
        [CF_P64] = P64_HEADER_RESERVED_FLAGS, [CF_CMF] = CMF_FEATURES_UNKNOWN};

    for (cf_format format = 0; format < CF_COUNT(clauses); format++) { /* GGUF has no feature bits */
        cf_edition edition = *cf_newest_edition(format);

        assert_int_equal(read_by(scope, format, &edition)->totals[CF_ERROR], 0);
        edition.features = 0;
        assert_int_equal(read_by(scope, format, &edition)->raised[clauses[format]], 1);
        edition.waived = (cf_clause_set){&clauses[format], 1};
        assert_int_equal(read_by(scope, format, &edition)->totals[CF_ERROR], 0);
    }
}

TEST(an_edition_knows_no_later_dtype)
{
    cf_edition edition = *cf_newest_edition(CF_CMF);
    const cf_parser parser = {.container = &(cf_container){.format = CF_CMF}, .edition = &edition};

    assert_ptr_equal(cf_parser_dtype(&parser, CMF_Q2TP), &cmf_q2tp);
    edition.last_dtype = CMF_Q4TP;
    assert_ptr_equal(cf_parser_dtype(&parser, CMF_Q4TP), &cmf_q4tp);
    assert_null(cf_parser_dtype(&parser, CMF_Q2TP));
}

static void ask_for_row(cf_scope *unused, void *format)
{
    (void)unused;
    cf_format_row_of(*(cf_format *)format);
}

TEST(a_format_without_a_row_is_unsupported)
{
    for (cf_format format = 0; format <= CF_NO_FORMAT; format++)
        assert_int_equal(cf_try(&(cf_error){0}, ask_for_row, &format),
                         cf_format_is_tested(format) ? CF_OK : CF_UNSUPPORTED);
}
