/* The made-up product of the commands that take M N K. Functions that return false have complained.
 */
#ifndef WEFT_CLI_SYNTHETIC_H
#define WEFT_CLI_SYNTHETIC_H

#include "product.h"

/* Opens and describes the product, without data. */
bool synthetic_open(product *p, const arguments *given);
/* Gives it random inputs, uploads them, and packs b if asked to. */
bool synthetic_load(product *p, const arguments *given);

#endif
