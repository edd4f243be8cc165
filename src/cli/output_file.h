/* Replaces a file all at once. The new contents go to a temporary file beside it, which takes its
 * name only when complete, so a full disk or a signal leaves the old file as it was. Pipes and
 * devices, which hold nothing to lose, are written directly. One may be open at a time. */
#ifndef WEFT_CLI_OUTPUT_FILE_H
#define WEFT_CLI_OUTPUT_FILE_H

#include "message.h"

#include <stdio.h>

/* Whether the path is "-" or another name for standard output. */
bool is_standard_output(const char *path);

FILE *output_file_open(const char *path, reason *why);
/* Closes the stream, and puts the file in place unless a write has failed. */
bool output_file_finish(FILE *stream, reason *why);

#endif
