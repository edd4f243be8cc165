#include "arguments.h"

#include "array.h"
#include "message.h"
#include "random_blocks.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>

/* An option with a short form has that letter as its id. */
typedef enum option_id {
    OPERAND = 1, /* getopt's name for what is no option */
    HELP = 'h',
    OUTPUT = 'o',
    TYPE = 256,
    OUT_TYPE,
    WEIGHTS,
    GROUP,
    ZERO_POINTS,
    BLOCK_SCALES,
    BATCH,
    GROUPS,
    TRANSPOSE_A,
    TRANSPOSE_B,
    PACKED,
    BIAS_FILE,
    BIAS,
    ACTIVATION,
    DEVICE,
    THREADS,
    PRECISION,
    REPRODUCIBLE,
    KERNEL,
    CHECK,
    SECONDS
} option_id;

enum { SIZED = BENCH | EXPLAIN, PRODUCTS = MATMUL | SIZED, ALL = PRODUCTS | INFO | RUN };

#define ACTIVATION_NAMES "relu, gelu, gelu_tanh, silu, sigmoid, tanh, swiglu or geglu"
#define TYPE_NAMES "f32, f64, f16, bf16, s8, u8, e4m3 or e5m2"
#define OUT_TYPE_NAMES "f32, f64, f16, bf16, s32, s8 or u8"
#define WEIGHT_NAMES "int8, int4, mxfp4, or gguf_ and q4_0, q5_0, q8_0, q4_k, q5_k, q6_k or mxfp4"
#define PRECISION_NAMES "full, tf32, split, int8 or fast_fp8"

static const struct option_entry {
    option_id id;
    int commands;
    const char *name, *value, *help;
} table[] = {
    {OUTPUT, MATMUL, "output", "C.npy", "where the result goes; - is standard output"},
    {TYPE, SIZED, "type", "TYPE", "of the inputs: " TYPE_NAMES " (default: f32)"},
    {OUT_TYPE, SIZED, "out-type", "TYPE", "of the output: " OUT_TYPE_NAMES},
    {OUT_TYPE, MATMUL, "out-type", "TYPE", "f16, f32 or f64 (default: as NumPy promotes)"},
    {WEIGHTS, SIZED, "weights", "NAME", WEIGHT_NAMES},
    {WEIGHTS, MATMUL, "weights", "NAME", "quantise B to int8, int4 or mxfp4 first"},
    {GROUP, PRODUCTS, "group", "SIZE", "of int8 or int4 weights that share a scale (default: 128)"},
    {ZERO_POINTS, PRODUCTS, "zero-points", NULL, "each such group has a zero point too"},
    {BLOCK_SCALES, SIZED, "block-scales", NULL,
     "fp8 has a scale for each 1x128 of A, 128x128 of B"},
    {BATCH, SIZED, "batch", "COUNT", "this many products, each with its own A and B"},
    {GROUPS, SIZED, "groups", "COUNT", "this many experts, each with its own B, share the M rows"},
    {TRANSPOSE_A, PRODUCTS, "transpose-a", NULL, "A is stored K x M"},
    {TRANSPOSE_B, PRODUCTS, "transpose-b", NULL, "B is stored N x K, like a linear layer's weight"},
    {PACKED, SIZED, "packed", NULL, "B is packed beforehand"},
    {BIAS_FILE, MATMUL, "bias", "F.npy", "add this to the product, broadcast from the right"},
    {BIAS, SIZED, "bias", NULL, "add a bias to each column"},
    {ACTIVATION, PRODUCTS, "activation", "NAME", ACTIVATION_NAMES},
    {DEVICE, PRODUCTS, "device", "NAME", "cpu (the default), cuda, cuda:1 and so on, or xe"},
    {DEVICE, INFO, "device", "NAME", "only this one, and fail if it is absent"},
    {THREADS, PRODUCTS, "threads", "COUNT", "at most this many on the CPU"},
    {PRECISION, PRODUCTS, "precision", "NAME", "what accuracy to trade: " PRECISION_NAMES},
    {REPRODUCIBLE, PRODUCTS, "reproducible", NULL, "sum in the order that is the same everywhere"},
    {KERNEL, PRODUCTS, "kernel", "NAME", "only kernels whose names begin so"},
    {CHECK, MATMUL, "check", NULL, "compare with a slow reference of higher precision"},
    {SECONDS, BENCH, "seconds", "TIME", "how long to measure (default: 0.5)"},
    {HELP, ALL, "help", NULL, "show this"},
};

enum { OPTION_COUNT = sizeof table / sizeof *table };

static bool parse_integer(const char *name, const char *text, int64_t lowest, int64_t highest,
                          int64_t *value) {
    char *end;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || *value < lowest)
        return COMPLAIN("%s must be a whole number, %" PRId64 " or more, not '%s'", name, lowest,
                        text);
    return (!errno && *value <= highest) || COMPLAIN("%s is too large: %s", name, text);
}

static bool parse_seconds(const char *text, double *seconds) {
    char *end;
    *seconds = strtod(text, &end);
    return (end != text && !*end && *seconds >= 0 && *seconds < 1e9) ||
           COMPLAIN("--seconds must be a number, 0 or more, not '%s'", text);
}

static bool parse_type(const char *text, bool of_output, weft_type *type) {
    static const char *const numpy_names[WEFT_E5M2 + 1] = {
        [WEFT_F32] = "float32",        [WEFT_F64] = "float64",     [WEFT_F16] = "float16",
        [WEFT_BF16] = "bfloat16",      [WEFT_S8] = "int8",         [WEFT_U8] = "uint8",
        [WEFT_S32] = "int32",          [WEFT_C64] = "complex64",   [WEFT_C128] = "complex128",
        [WEFT_E4M3] = "float8_e4m3fn", [WEFT_E5M2] = "float8_e5m2"};
    /* Only those that array.c and check.c know, whatever else the library has. */
    for (*type = WEFT_F32; *type <= WEFT_E5M2; (*type)++)
        if ((strcmp(text, weft_type_name(*type)) == 0 || strcmp(text, numpy_names[*type]) == 0) &&
            (of_output ? *type <= WEFT_S32 : *type <= WEFT_U8 || is_fp8(*type)))
            return true;
    return of_output ? COMPLAIN("'%s' is no type of output: choose " OUT_TYPE_NAMES, text)
                     : COMPLAIN("'%s' is no type of input: choose " TYPE_NAMES, text);
}

static bool parse_weights(const char *text, weft_encoding *encoding) {
    for (*encoding = WEFT_ENCODING_INT8; weft_encoding_name(*encoding); (*encoding)++) {
        if (strcmp(text, weft_encoding_name(*encoding)) == 0)
            return *encoding <= WEFT_ENCODING_MXFP4 || is_gguf(*encoding) ||
                   COMPLAIN("once imported, %s runs as --weights int4 --zero-points does", text);
    }
    return COMPLAIN("'%s' is no kind of weights: choose " WEIGHT_NAMES, text);
}

static bool parse_precision(const char *text, weft_precision *precision) {
    static const char *const names[] = {[WEFT_PRECISION_FULL] = "full",
                                        [WEFT_PRECISION_TF32] = "tf32",
                                        [WEFT_PRECISION_SPLIT] = "split",
                                        [WEFT_PRECISION_INT8] = "int8",
                                        [WEFT_PRECISION_FAST_FP8] = "fast_fp8"};
    for (*precision = WEFT_PRECISION_FULL; *precision <= WEFT_PRECISION_FAST_FP8; (*precision)++)
        if (strcmp(text, names[*precision]) == 0)
            return true;
    return COMPLAIN("'%s' is no precision: choose " PRECISION_NAMES, text);
}

static bool parse_activation(const char *text, weft_op *op) {
    static const struct {
        const char *name;
        weft_op (*make)(void);
    } known[] = {{"relu", weft_relu},     {"gelu", weft_gelu},       {"gelu_tanh", weft_gelu_tanh},
                 {"silu", weft_silu},     {"sigmoid", weft_sigmoid}, {"tanh", weft_tanh},
                 {"swiglu", weft_swiglu}, {"geglu", weft_geglu}};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strcmp(text, known[i].name) == 0) {
            *op = known[i].make();
            return true;
        }
    }
    return COMPLAIN("'%s' is no activation: choose " ACTIVATION_NAMES, text);
}

static bool apply_option(option_id id, const char *value, arguments *given) {
    switch (id) {
    case TYPE:
        return parse_type(value, false, &given->type);
    case OUT_TYPE:
        return parse_type(value, true, &given->out_type);
    case WEIGHTS:
        given->packed = true;
        return parse_weights(value, &given->weights);
    case GROUP:
        return parse_integer("--group", value, 16, INT64_MAX, &given->group);
    case GROUPS:
        return parse_integer("--groups", value, 1, INT32_MAX, &given->groups);
    case PRECISION:
        given->precision_name = value;
        return parse_precision(value, &given->precision);
    case BATCH:
        return parse_integer("--batch", value, 1, INT64_MAX, &given->batch);
    case THREADS:
        return parse_integer("--threads", value, 1, INT32_MAX, &given->threads);
    case SECONDS:
        return parse_seconds(value, &given->seconds);
    case ACTIVATION:
        given->activation_name = value;
        return parse_activation(value, &given->activation);
    case OUTPUT:
        given->output = value;
        break;
    case DEVICE:
        given->device = value;
        break;
    case KERNEL:
        given->kernel = value;
        break;
    case BIAS_FILE:
        given->bias_path = value;
        given->bias = true;
        break;
    default:
        given->bias |= id == BIAS;
        given->transpose_a |= id == TRANSPOSE_A;
        given->transpose_b |= id == TRANSPOSE_B;
        given->packed |= id == PACKED;
        given->zero_points |= id == ZERO_POINTS;
        given->block_scales |= id == BLOCK_SCALES;
        given->reproducible |= id == REPRODUCIBLE;
        given->check |= id == CHECK;
        given->help |= id == HELP;
    }
    return true;
}

static bool add_operand(const command *chosen, const char *text, int *count, arguments *given) {
    static const char *const size_names[MAX_OPERANDS] = {"M", "N", "K"};
    const int index = (*count)++;
    if (index >= chosen->operand_count)
        return COMPLAIN("'%s' is one argument too many for %s", text, chosen->name);
    given->operands[index] = text;
    const int64_t smallest = chosen->id == BENCH ? 1 : 0; /* nothing takes no time */
    return chosen->id == MATMUL ||
           parse_integer(size_names[index], text, smallest, INT64_MAX, &given->sizes[index]);
}

static bool refuse_option(const command *chosen, int id, const char *word) {
    if (id == ':')
        return COMPLAIN("%s needs a value", word);
    if (word[1] >= '0' && word[1] <= '9' && (chosen->id & SIZED))
        return COMPLAIN("a size cannot be negative: %s", word);
    return COMPLAIN("%s has no option %s", chosen->name, word);
}

static bool suits_files(const arguments *given) {
    if (given->weights > WEFT_ENCODING_MXFP4)
        return COMPLAIN("weft quantises to int8, int4 or mxfp4, not to %s",
                        weft_encoding_name(given->weights));
    return given->out_type < WEFT_BF16 ||
           COMPLAIN("matmul writes no %s: --out-type is f16, f32 or f64",
                    weft_type_name(given->out_type));
}

static bool check_combination(const arguments *given) {
    if ((given->group || given->zero_points) && given->weights != WEFT_ENCODING_INT8 &&
        given->weights != WEFT_ENCODING_INT4)
        return COMPLAIN("--%s needs --weights int8 or int4",
                        given->group ? "group" : "zero-points");
    if (given->weights && (given->type == WEFT_F64 || weft_type_bits(given->type) == 8))
        return COMPLAIN("--weights needs the type f32, f16 or bf16");
    if (given->block_scales && !is_fp8(given->type))
        return COMPLAIN("--block-scales needs the type e4m3 or e5m2");
    if (given->groups && given->batch > 1)
        return COMPLAIN("--groups and --batch do not go together");
    return !given->groups || given->sizes[0] <= INT32_MAX ||
           COMPLAIN("M is too large for --groups, whose sizes are 32-bit");
}

bool parse_arguments(const command *chosen, int argc, char **argv, arguments *given) {
    struct option options[OPTION_COUNT + 1] = {0}, *next = options;
    for (const struct option_entry *entry = table; entry < table + OPTION_COUNT; entry++)
        if (entry->commands & chosen->id)
            *next++ = (struct option){entry->name, entry->value ? required_argument : no_argument,
                                      NULL, (int)entry->id};
    /* "-" keeps the words in order, "+" stops at the first that is no option, and ":" leaves the
     * complaining to us. */
    const char *letters = chosen->id == MATMUL ? "-:ho:" : chosen->id == RUN ? "+:h" : "-:h";

    *given = (arguments){.type = WEFT_F32, .batch = 1, .seconds = 0.5};
    int count = 0;
    while (!given->help) {
        const char *word = argv[optind];
        const int id = getopt_long(argc, argv, letters, options, NULL);
        if (id == -1)
            break;
        if (id == '?' || id == ':')
            return refuse_option(chosen, id, word);
        if (id == OPERAND ? !add_operand(chosen, optarg, &count, given)
                          : !apply_option((option_id)id, optarg, given))
            return false;
    }
    if (given->help)
        return true;
    if (chosen->id == RUN) {
        given->program = argv + optind;
        return optind < argc || COMPLAIN("run needs %s", chosen->synopsis);
    }
    while (optind < argc) /* after "--" */
        if (!add_operand(chosen, argv[optind++], &count, given))
            return false;
    if (count < chosen->operand_count || (chosen->id == MATMUL && !given->output))
        return COMPLAIN("%s needs %s", chosen->name, chosen->synopsis);
    return (chosen->id != MATMUL || suits_files(given)) && check_combination(given);
}

void print_command_help(const command *chosen) {
    printf("usage: weft %s %s%s%s\n\n%s.\n\n", chosen->name, chosen->synopsis,
           *chosen->synopsis && chosen->id != RUN ? " " : "",
           chosen->id == RUN ? "" : "[OPTION...]", chosen->summary);
    for (const struct option_entry *entry = table; entry < table + OPTION_COUNT; entry++) {
        if (!(entry->commands & chosen->id))
            continue;
        char letter[8] = "", form[32];
        if (entry->id < TYPE)
            snprintf(letter, sizeof letter, "-%c,", entry->id);
        snprintf(form, sizeof form, "--%s %s", entry->name, entry->value ? entry->value : "");
        printf("  %-3s %-18s %s\n", letter, form, entry->help);
    }
}
