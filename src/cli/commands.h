/* Each command returns whether it succeeded, having complained if not. */
#ifndef WEFT_CLI_COMMANDS_H
#define WEFT_CLI_COMMANDS_H

#include "arguments.h"

bool run_matmul(const arguments *given);
bool run_bench(const arguments *given);
bool run_explain(const arguments *given);
bool run_info(const arguments *given);
/* Once the program has been tried, this process ends as that did. */
bool run_program(const arguments *given);

#endif
