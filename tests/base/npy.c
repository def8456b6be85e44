#include "base/npy.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/support/arrays.h"
#include "tests/support/test.h"

static const float values[] = {1, 2, 3, 4, 5, 6};

static cf_span written(cf_scope *scope, const char *name, const uint64_t *shape, size_t rank)
{
    const char *const path = test_fresh_path(scope, name);

    test_write_array(scope, path, values, shape, rank);
    return cf_file_map(scope, path);
}

TEST(the_header_is_numpys_and_reads_back)
{
    static const char header[] =
        "\x93NUMPY\1\0\x76\0{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } ";
    const cf_span file = written(scope, "a.npy", (const uint64_t[]){2, 3}, 2);
    const cf_npy array = cf_npy_parse(scope, "a.npy", file);

    assert_memory_equal(file.data, header, sizeof header - 1);
    assert_int_equal(file.size, 128 + sizeof values);
    assert_true(array.rank == 2 && array.shape[0] == 2 && array.shape[1] == 3 && array.item_size == 4);
    assert_memory_equal(array.values.data, values, sizeof values);
    assert_contains(cf_text_from_bytes(scope, written(scope, "a.npy", (const uint64_t[]){6}, 1)), "(6,)");
    assert_int_equal(written(scope, "a.f32", (const uint64_t[]){6}, 1).size, sizeof values);
}

static void parse_with_header(cf_scope *scope, void *text)
{
    cf_buffer file = cf_buffer_of(scope, (cf_span){(const uint8_t *)"\x93NUMPY\2", 8});

    cf_buffer_append_uint(&file, strlen(text), 4);
    cf_buffer_printf(&file, "%s12345678", (const char *)text);
    cf_npy_parse(scope, "a.npy", cf_buffer_span(&file));
}

TEST(other_arrays_are_refused_with_the_reason)
{
    static const char *const rows[][2] = {
        {"{'descr': '>f4', 'fortran_order': False, 'shape': (2,)}", "not little-endian"},
        {"{'descr': '<f4', 'fortran_order': True, 'shape': (2,)}", "Fortran"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (3,)}", "needs 12 bytes, but 8"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (-2,)}", "not a tuple"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (1,1,1,1,1,1,2)}", "more than 6"},
        {"{'descr': '<f4', 'fortran_order': False}", "has no shape"},
    };
    cf_error error;

    assert_int_equal(
        cf_try(&error, parse_with_header, "{\"shape\": (), \"fortran_order\": False, \"descr\": \"<f8\"}"),
        CF_OK);
    for (size_t i = 0; i < CF_COUNT(rows); i++) {
        assert_int_not_equal(cf_try(&error, parse_with_header, (void *)rows[i][0]), CF_OK);
        assert_contains(error.message, rows[i][1]);
    }
}
