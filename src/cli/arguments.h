/* The command line. One table of options drives both parsing and help. */
#ifndef WEFT_CLI_ARGUMENTS_H
#define WEFT_CLI_ARGUMENTS_H

#include <stdbool.h>
#include <stdio.h>
#include <weft/weft.h>

enum { MAX_OPERANDS = 3 };

typedef struct arguments {
    const char *operands[MAX_OPERANDS];
    int64_t sizes[MAX_OPERANDS]; /* the operands, for commands that take M N K */
    char *const *program;        /* for run: its name and arguments, and then NULL */
    const char *output, *bias_path;
    const char *device, *kernel;
    const char *activation_name, *precision_name;
    weft_op activation; /* its kind is 0 if there is none */
    weft_type type, out_type;
    weft_precision precision;
    weft_encoding weights;         /* 0 unless B is quantised */
    int64_t threads, batch, group; /* the last is of quantised weights */
    int64_t groups;                /* of rows; 0 if there are none */
    double seconds;
    bool transpose_a, transpose_b, bias, packed, zero_points, block_scales, reproducible, check,
        help;
} arguments;

typedef enum command_id { MATMUL = 1, BENCH = 2, EXPLAIN = 4, INFO = 8, RUN = 16 } command_id;

typedef struct command {
    command_id id;
    int operand_count;
    const char *name, *synopsis, *summary;
    bool (*run)(const arguments *given); /* complains if it fails */
} command;

/* argv[0] is the command's name. Complains if the rest make no sense. */
bool parse_arguments(const command *chosen, int argc, char **argv, arguments *given);
void print_command_help(const command *chosen);

#endif
