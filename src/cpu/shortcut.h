/* The CPU's side of core/shortcut.h: tiny products that are valid at a glance. */
#ifndef WEFT_CPU_SHORTCUT_H
#define WEFT_CPU_SHORTCUT_H

#include "core/shortcut.h"

/* Lets cpu_shortcut work from now on. */
void open_shortcut(void);

#endif
