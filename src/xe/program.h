/* Builds the embedded kernels on first use, keeps them with the device, and launches them. */
#ifndef WEFT_XE_PROGRAM_H
#define WEFT_XE_PROGRAM_H

#include "xe/device.h"

/* The files in kernels/, with their includes in place. */
extern const char copy_source[], dpas_source[], general_source[], measure_source[],
    portable_source[], reduce_source[];

typedef struct program {
    const char *source;
    char options[192];
} program;

program make_program(const char *source);
__attribute__((format(printf, 2, 3))) void add_option(program *code, const char *format, ...);
void add_accumulator(program *code, weft_type accumulator);
/* What a program that uses DPAS on inputs of `type` needs. */
void add_dpas_input(program *code, const hardware *chip, weft_type type);

typedef struct argument {
    const void *value;
    size_t size;
} argument;

#define ARGUMENT(x) ((argument){&(x), sizeof(__typeof__(x))})

/* Every kernel's first parameter is the index of its first work-group, since a driver may not take
 * them all at once. `arguments` are the rest. */
typedef struct launch {
    const char *name;
    int64_t groups, group_size;
    bool may_divide_groups; /* into halves, quarters and so on, down to one sub-group */
    const argument *arguments;
    int32_t argument_count;
} launch;

weft_status launch_kernel(const submission *work, const program *code, const launch *call);

void release_kernels(xe_device *xe);

#endif
