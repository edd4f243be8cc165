/* The weft command. It is a client of the public API like any other. */
#include "commands.h"
#include "message.h"

#include <errno.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

static const command commands[] = {
    {MATMUL, 2, "matmul", "A.npy B.npy -o C.npy", "Multiply arrays that NumPy saved", run_matmul},
    {BENCH, 3, "bench", "M N K", "Time an M x K by K x N product", run_bench},
    {EXPLAIN, 3, "explain", "M N K", "Show which kernel would run, and why", run_explain},
    {INFO, 0, "info", "", "List the devices and their kernels", run_info},
    {RUN, 0, "run", "-- PROGRAM [ARG...]", "Run a program with weft as its BLAS", run_program},
};

enum { COMMAND_COUNT = sizeof commands / sizeof *commands };

static void print_help(FILE *stream) {
    fputs("usage: weft COMMAND [OPTION...]\n\n", stream);
    for (const command *each = commands; each < commands + COMMAND_COUNT; each++)
        fprintf(stream, "  %-7s %-22s %s\n", each->name, each->synopsis, each->summary);
    fputs("\n'weft COMMAND --help' lists a command's options, and 'weft --version' the version.\n"
          "\nenvironment:\n"
          "  WEFT_NUM_THREADS=COUNT   use at most this many threads\n"
          "  WEFT_MAX_ISA=NAME        use no instructions beyond generic, avx2, avx512, ...\n"
          "  WEFT_REPRODUCIBLE=1      sum in the order that is the same everywhere\n"
          "  WEFT_VERBOSE=1           explain each product on standard error\n",
          stream);
}

static const command *find_command(const char *name) {
    for (const command *each = commands; each < commands + COMMAND_COUNT; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static int run_command(const command *chosen, int argc, char **argv) {
    arguments given;
    if (!parse_arguments(chosen, argc, argv, &given)) {
        fprintf(stderr, "See 'weft %s --help'.\n", chosen->name);
        return EXIT_USAGE;
    }
    if (given.help)
        print_command_help(chosen);
    return given.help || chosen->run(&given) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int run(int argc, char **argv) {
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *word = argv[1];
    const command *chosen = find_command(word);
    if (chosen)
        return run_command(chosen, argc - 1, argv + 1);

    if (strcmp(word, "--version") == 0) {
        printf("weft %s\n", weft_version());
    } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
               strcmp(word, "help") == 0) {
        chosen = argc > 2 ? find_command(argv[2]) : NULL;
        if (chosen)
            print_command_help(chosen);
        else
            print_help(stdout);
    } else {
        print_complaint("'%s' is no command\nSee 'weft --help'.", word);
        return EXIT_USAGE;
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    const int status = run(argc, argv);
    if (status == EXIT_SUCCESS && (fflush(stdout) != 0 || ferror(stdout))) {
        print_complaint("cannot write to standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
