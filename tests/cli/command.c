/* The built command, run through a shell in a scratch folder. */
#include "npy_files.h"
#include "support/harness.h"

#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.h>

enum { FAILURE = 1, USAGE = 2, DATA_START = 128 };

static char folder[] = "weft-cli-test-XXXXXX";
static char printed[WEFT_EXPLAIN_CAPACITY];

static void write_file(const char *path, file_bytes contents) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(contents.bytes, 1, contents.length, file) == contents.length);
    CHECK(fclose(file) == 0);
}

static file_bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file);
    file_bytes contents = {.length = 0};
    contents.length = fread(contents.bytes, 1, sizeof contents.bytes, file);
    fclose(file);
    return contents;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_folder(void) {
    if (chdir("..") == 0)
        nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* The folder starts with a.npy (2x3), b.npy (3x2) and an old c.npy. */
static void enter_folder(void) {
    CHECK(mkdtemp(folder) && chdir(folder) == 0);
    atexit(remove_folder);
    const float a[] = {1, 2, 3, 4, 5, 6}, b[] = {1, 0, 0, 1, 1, -1};
    write_file("a.npy", npy_file(1, HEADER("<f4", "(2, 3)"), a, sizeof a));
    write_file("b.npy", npy_file(1, HEADER("<f4", "(3, 2)"), b, sizeof b));
    write_file("c.npy", raw_file("old", 3));
}

/* Runs a line of shell, which must end with this status and print this text on either stream. */
static void expect(const char *line, int status, const char *text) {
    char script[2048];
    snprintf(script, sizeof script, "weft() { %s '%s' \"$@\"; }; exec 2>&1; %s", EMULATOR,
             WEFT_COMMAND, line);
    FILE *shell = popen(script, "r");
    CHECK(shell);
    printed[fread(printed, 1, sizeof printed - 1, shell)] = '\0';
    const int ending = pclose(shell);
    if (!WIFEXITED(ending) || WEXITSTATUS(ending) != status || !strstr(printed, text) ||
        strstr(printed, "Sanitizer") || strstr(printed, "runtime error"))
        FAIL("`%s` should exit with %d and print \"%s\". It gave %d and:\n%s", line, status, text,
             WEXITSTATUS(ending), printed);
}

static void check_result(const char *path, const char *header, const void *data, size_t length) {
    char padded[DATA_START];
    snprintf(padded, sizeof padded, "%-117s\n", header);
    const file_bytes found = read_file(path), right = npy_file(1, padded, data, length);
    CHECK_EQUAL(found.length, DATA_START + length);
    CHECK(memcmp(found.bytes, right.bytes, right.length) == 0);
}

static void check_a_times_b(const char *path) {
    check_result(path, HEADER("<f4", "(2, 2)"), (float[]){4, -1, 10, -1}, 16);
}

static void expect_harmless_failure(const char *line, int status, const char *text) {
    expect(line, status, text);
    const file_bytes old = read_file("c.npy");
    CHECK(old.length == 3 && memcmp(old.bytes, "old", 3) == 0);
    glob_t leftovers;
    CHECK_EQUAL(glob(".weft*", 0, NULL, &leftovers), GLOB_NOMATCH);
}

TEST(matmul_writes_what_numpy_would) {
    enter_folder();
    expect("weft matmul a.npy b.npy -o c.npy --check", 0, "passed on 4 of 4 elements");
    check_a_times_b("c.npy");

    write_file("bias.npy", npy_file(1, HEADER("<f8", "(2,)"), (double[]){-5, 0.5}, 16));
    expect("weft matmul --transpose-a --transpose-b b.npy a.npy --bias=bias.npy -o c.npy "
           "--activation relu",
           0, "c.npy: 2x2 f64");
    check_result("c.npy", HEADER("<f8", "(2, 2)"), (double[]){0, 10.5, 0, 0}, 32);

    expect("weft matmul bias.npy a.npy -o c.npy", 0, "c.npy: 3 f64");
    check_result("c.npy", HEADER("<f8", "(3,)"), (double[]){-3, -7.5, -12}, 24);
    expect("weft matmul bias.npy bias.npy -o c.npy", 0, "c.npy: scalar f64");
    check_result("c.npy", HEADER("<f8", "()"), (double[]){25.25}, 8);
}

TEST(matmul_multiplies_integers_exactly_or_not_at_all) {
    enter_folder();
    const int64_t big = INT64_C(1) << 52;
    write_file("x.npy", npy_file(1, HEADER("<i8", "(2,)"), (int64_t[]){big, 1}, 16));
    write_file("y.npy", npy_file(1, HEADER("<i8", "(2,)"), (int64_t[]){1, big - 1}, 16));
    write_file("z.npy", npy_file(1, HEADER("<i8", "(2,)"), (int64_t[]){2, 1}, 16));
    expect_harmless_failure("weft matmul x.npy z.npy -o c.npy", FAILURE, "exact only below 2^53");
    expect("weft matmul x.npy y.npy -o c.npy", 0, "int64");
    check_result("c.npy", HEADER("<i8", "()"), (int64_t[]){2 * big - 1}, 8);
}

TEST(matmul_gives_8_bit_files_to_the_integer_kernels) {
    enter_folder();
    write_file("x.npy", npy_file(1, HEADER("|u1", "(2,)"), (uint8_t[]){255, 255}, 2));
    write_file("y.npy", npy_file(1, HEADER("|i1", "(2, 2)"), (int8_t[]){127, -128, 127, -128}, 4));
    expect("weft matmul x.npy y.npy -o c.npy --check", 0, "c.npy: 2 int64");
    CHECK(!strstr(printed, "f64"));
    check_result("c.npy", HEADER("<i8", "(2,)"), (int64_t[]){64770, -65280}, 16);

    expect("weft matmul x.npy y.npy --bias x.npy -o c.npy --check", 0, "f64");
    check_result("c.npy", HEADER("<i8", "(2,)"), (int64_t[]){65025, -65025}, 16);
}

TEST(matmul_quantises_weights_and_takes_an_output_type) {
    enter_folder();
    /* With a zero point, 4 bits hold these exactly. The second column's 0.4 rounds to 0. */
    write_file("w.npy", npy_file(1, HEADER("<f8", "(3, 2)"), (double[]){0, 15, 15, 0.4, 3, 0}, 48));
    expect("weft matmul a.npy w.npy -o c.npy --weights int4 --group 16 --zero-points --check", 0,
           "_quantized_");
    check_result("c.npy", HEADER("<f4", "(2, 2)"), (float[]){39, 15, 93, 60}, 16);
    expect("weft matmul w.npy b.npy --transpose-b -o c.npy --weights int8", FAILURE,
           "w.npy must hold float16 or float32");
    expect("weft matmul a.npy b.npy -o c.npy --out-type float64 --check", 0, "2x2 f64");
    check_result("c.npy", HEADER("<f8", "(2, 2)"), (double[]){4, -1, 10, -1}, 32);
}

TEST(matmul_names_the_file_and_the_cause_and_keeps_the_old_output) {
    static const char *const cases[][2] = {
        {"weft matmul a.npy absent.npy -o c.npy", "absent.npy: No such file"},
        {"weft matmul . b.npy -o c.npy", ".: Is a directory"},
        {"weft matmul a.npy cut.npy -o c.npy", "cut.npy: the file is cut short"},
        {"weft matmul a.npy b.npy --bias c.npy -o c.npy", "c.npy: it is text"},
        {"weft matmul a.npy a.npy -o c.npy", "a.npy by a.npy: a is 2x3 but b is 2x3"},
        {"weft matmul a.npy b.npy --bias a.npy -o c.npy", "a.npy: its shape, 2x3, does not"},
        {"weft matmul b.npy a.npy --activation swiglu -o c.npy", "even number of columns"},
        {"weft matmul tall.npy tall.npy --transpose-b -o c.npy", "no memory holds"},
        {"weft matmul a.npy b.npy -o c.npy --device cuda:999", "weft: "},
        {"weft matmul a.npy b.npy -o c.npy --kernel absent", "no kernel named 'absent'"},
        {"weft matmul a.npy b.npy -o absent/c.npy", "cannot write absent/c.npy: No such file"},
        {"weft matmul a.npy b.npy -o /dev/full", "cannot write /dev/full: No space"},
        {"ulimit -f 0; weft matmul a.npy b.npy -o c.npy", "cannot write c.npy: File too large"},
    };
    enter_folder();
    write_file("cut.npy", npy_file(1, HEADER("<f4", "(3, 2)"), (float[5]){0}, 20));
    write_file("tall.npy", npy_file(1, HEADER("<f4", "(4000000000, 0)"), "", 0));
    for (int32_t i = 0; i < COUNT_OF(cases); i++)
        expect_harmless_failure(cases[i][0], FAILURE, cases[i][1]);
}

TEST(matmul_writes_nothing_if_the_check_fails) {
    enter_folder();
    /* The true sum is zero, but its terms overflow f32. */
    write_file("x.npy", npy_file(1, HEADER("<f4", "(2,)"), (float[]){1e30F, 1e30F}, 8));
    write_file("y.npy", npy_file(1, HEADER("<f4", "(2,)"), (float[]){1e30F, -1e30F}, 8));
    expect_harmless_failure("weft matmul x.npy y.npy -o c.npy --check", FAILURE,
                            "the check failed, so c.npy was not written");
}

TEST(matmul_keeps_links_and_modes) {
    enter_folder();
    struct stat status;
    CHECK(chmod("c.npy", 0640) == 0 && symlink("c.npy", "link.npy") == 0);
    expect("weft matmul a.npy b.npy -o link.npy", 0, "");
    check_a_times_b("c.npy");
    CHECK(stat("c.npy", &status) == 0 && (status.st_mode & 0777) == 0640);
    expect("umask 002; weft matmul a.npy b.npy -o new.npy", 0, "");
    CHECK(stat("new.npy", &status) == 0 && (status.st_mode & 0777) == 0664);
}

TEST(matmul_works_in_a_pipeline_and_in_place) {
    enter_folder();
    expect("cat a.npy | weft matmul /dev/stdin b.npy -o - | cat >piped.npy", 0, "2x2 f32");
    check_a_times_b("piped.npy");
    expect("weft matmul a.npy b.npy -o /dev/stdout >redirected.npy", 0, "2x2 f32");
    check_a_times_b("redirected.npy");
    expect("weft matmul -o a.npy -- a.npy b.npy", 0, "2x2 f32");
    check_a_times_b("a.npy");
}

TEST(a_wrong_command_line_is_explained) {
    static const char *const cases[][2] = {
        {"weft", "usage: weft COMMAND"},
        {"weft multiply", "'multiply' is no command"},
        {"weft matmul a.npy b.npy", "matmul needs A.npy B.npy -o C.npy"},
        {"weft matmul a.npy b.npy c.npy", "'c.npy' is one argument too many"},
        {"weft matmul a.npy b.npy -o", "-o needs a value"},
        {"weft matmul a.npy b.npy -o c.npy --activation mish", "'mish' is no activation"},
        {"weft matmul a.npy b.npy -o c.npy --packed", "matmul has no option --packed"},
        {"weft matmul a.npy b.npy -o c.npy --weights gguf_q4_0", "not to gguf_q4_0"},
        {"weft matmul a.npy b.npy -o c.npy --out-type bf16", "matmul writes no bf16"},
        {"weft bench 8 8", "bench needs M N K"},
        {"weft bench 8 0 8", "N must be a whole number, 1 or more, not '0'"},
        {"weft bench 8 8 1e3", "K must be a whole number"},
        {"weft bench 8 -16 8", "cannot be negative: -16"},
        {"weft bench 8 8 8 --seconds nan", "--seconds must be a number"},
        {"weft explain 8 8 99999999999999999999", "K is too large"},
        {"weft explain 8 8 8 --type s32", "'s32' is no type of input"},
        {"weft explain 8 8 8 --out-type e4m3", "'e4m3' is no type of output"},
        {"weft bench 8 8 8 --weights int3", "'int3' is no kind of weights"},
        {"weft bench 8 8 8 --weights awq", "awq runs as --weights int4 --zero-points"},
        {"weft bench 8 8 8 --weights int4 --type s8", "--weights needs the type f32"},
        {"weft bench 8 8 8 --weights int4 --group 8", "16 or more, not '8'"},
        {"weft bench 8 8 8 --weights mxfp4 --zero-points", "needs --weights int8 or int4"},
        {"weft bench 8 8 8 --block-scales", "needs the type e4m3 or e5m2"},
        {"weft bench 8 8 8 --groups 2 --batch 2", "do not go together"},
        {"weft explain 3000000000 8 8 --groups 2", "M is too large for --groups"},
    };
    for (int32_t i = 0; i < COUNT_OF(cases); i++)
        expect(cases[i][0], USAGE, cases[i][1]);
}

TEST(help_and_version) {
    expect("weft --help", 0, "matmul  A.npy B.npy -o C.npy");
    expect("weft matmul --help", 0, "--transpose-b");
    expect("weft help bench", 0, "--seconds");
    expect("weft --version", 0, "weft " WEFT_VERSION);
    expect("weft --version >/dev/full", FAILURE, "cannot write to standard output");
}

TEST(info_lists_every_kernel_and_absent_devices) {
    expect("weft info", 0, "\ncuda: ");
    for (int32_t i = 0; i < weft_kernel_count(NULL); i++)
        CHECK(strstr(printed, weft_kernel_name(NULL, i)));
    CHECK(strstr(printed, "have not run on Xe hardware") && strstr(printed, "make test-xe"));
    expect("weft info --device abacus", FAILURE, "\"abacus\" is not a device");
}

TEST(explain_gives_the_librarys_account_of_any_size) {
    static char account[WEFT_EXPLAIN_CAPACITY];
    const weft_tensor a = weft_matrix(NULL, WEFT_F64, 3, 4000000);
    const weft_tensor b = weft_transposed(weft_matrix(NULL, WEFT_F64, 5000000, 4000000));
    const weft_tensor c = weft_matrix(NULL, WEFT_F64, 3, 5000000);
    CHECK_EQUAL(weft_explain(&a, &b, &c, NULL, account, sizeof account), WEFT_OK);
    expect("weft explain 3 5000000 4000000 --type f64 --transpose-b", 0, account);
    expect("weft explain 9999999999 9 9999999999", FAILURE, "no memory holds");
}

TEST(explain_takes_narrow_types_weights_and_groups) {
    expect("weft explain 1 4000000 4000000 --type u8 --groups 9", 0, " refused: ");
    expect("weft explain 1 64 256 --weights gguf_q6_k --kernel generic", 0, "generic");
    expect("weft explain 1 64 100 --weights gguf_q4_0", FAILURE, "gguf_q4_0 has blocks of 32");
    expect("weft explain 8 8 8 --type s8 --out-type f64", FAILURE, "integer sums go into");
    expect("weft explain 8 8 8 --type e4m3", 0, "generic_fp8: ");
}

TEST(bench_checks_narrow_types_weights_and_groups) {
    static const char *const cases[][2] = {
        {"--type s8 --groups 40 --packed", "s8 into s32, in 40 groups of rows, packed"},
        {"--type u8 --out-type s8 --bias --activation relu", "u8 into s8, bias, relu"},
        {"--weights int4 --group 48 --zero-points --type f16 --batch 2", "int4 weights of "},
        {"--weights gguf_q4_k --precision int8 --groups 3 --activation swiglu", "GOP/s"}};
    for (int32_t i = 0; i < COUNT_OF(cases); i++) {
        char line[256];
        snprintf(line, sizeof line, "weft bench 33 34 256 --seconds 0 --threads 1 %s", cases[i][0]);
        expect(line, 0, cases[i][1]);
    }
}

TEST(bench_checks_and_reports) {
    expect("weft bench 33 34 35 --seconds 0.01 --type bf16 --out-type f32 --batch 2 --transpose-a "
           "--packed --bias --activation geglu --kernel generic",
           0, "2 of 33x34x35 bf16 into f32, packed, bias, geglu");
    CHECK(strstr(printed, "kernel   generic") && strstr(printed, "passed on 1122 of 1122"));
    CHECK(strstr(printed, "% of the measured peak") && strstr(printed, "memory bandwidth"));
}
