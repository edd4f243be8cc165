#include "commands.h"
#include "synthetic.h"

bool run_explain(const arguments *given) {
    product p;
    /* Only packing needs data, so any other product can be explained, however large. */
    const bool ok = synthetic_open(&p, given) && (!given->packed || synthetic_load(&p, given));
    if (ok)
        fputs(p.explanation, stdout);
    product_close(&p);
    return ok;
}
