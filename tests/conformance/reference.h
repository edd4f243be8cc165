/* The judge of results. */
#ifndef WEFT_TESTS_REFERENCE_H
#define WEFT_TESTS_REFERENCE_H

#include "trial.h"

/* Runs a filled trial, and holds every element of its result against the reference. */
outcome trial_check(trial *t, const subject *s);

#endif
