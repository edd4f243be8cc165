/* Runs an offer: re-pitches what block messages cannot reach, multiplies, and ends a split K. */
#ifndef WEFT_XE_RUN_H
#define WEFT_XE_RUN_H

#include "core/backend.h"

weft_status run_product(const problem *p, const offer *chosen);

#endif
