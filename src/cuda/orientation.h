/* Which way round a kernel takes a problem, and each of its inputs. */
#ifndef WEFT_CUDA_ORIENTATION_H
#define WEFT_CUDA_ORIENTATION_H

#include "cuda/product.h"

/* Looks at no address. The kernel must serve one of the permitted ways. */
void describe_product(const problem *p, const kernel_traits *traits, product *result);

#endif
