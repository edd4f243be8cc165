/* Failures, each with the command that replays its case, also when the case crashes. */
#ifndef WEFT_TESTS_REPORT_H
#define WEFT_TESTS_REPORT_H

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

typedef enum outcome { PASSED, REFUSED, FAILED } outcome;

void report_crashes(void);
/* The command that runs the current case alone. */
PRINTF_LIKE void set_replay_command(const char *format, ...);
/* Prints the reason and returns FAILED. */
PRINTF_LIKE outcome failure(const char *format, ...);
/* For faults after which no case could pass, such as a lost device. */
_Noreturn void give_up(const char *reason);

#endif
