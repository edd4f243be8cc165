/* Compiles every routine over the vocabulary included before it, as ROUTINES_NAME. */
#include "cpu/vector/apply.h"
#include "cpu/vector/convert.h"
#include "cpu/vector/copy.h"
#include "cpu/vector/dot.h"
#include "cpu/vector/outer.h"
#include "cpu/vector/spin.h"
#include "cpu/vector/transpose.h"
#ifndef IS_PORTABLE
#include "cpu/vector/inner.h"
#include "cpu/vector/vector_matrix.h"
#endif

#ifdef FETCHES_BY_PANEL
#include "cpu/vector/by_panel.h"
#endif
#ifdef COPIES_IN_KERNEL
#include "cpu/vector/copying.h"
#endif

static isa_geometry geometry(void) {
    return (isa_geometry){LANES, FMAS_PER_CYCLE, outer_family(), dot_family()};
}

const isa_routines ROUTINES_NAME = {
    .type = BY_TYPE(WEFT_F32, WEFT_F64),
    .fused = FUSED,
    .geometry = geometry,
    .outer = outer,
    .outer_in_one_call = outer_in_one_call,
#ifdef FETCHES_BY_PANEL
    .outer_by_panel = outer_by_panel,
#endif
#ifdef COPIES_IN_KERNEL
    .outer_copying = outer_copying,
#endif
    .dot = dot,
#ifdef IS_PORTABLE /* a fallback, in which these would take 150 kB */
    .inner = dot,
    .vector_matrix = outer,
#else
    .inner = inner,
    .complex_inner = complex_inner,
    .vector_matrix = vector_matrix,
#endif
    .copy = copy,
    .transpose = transpose,
    .copy_to_panels = copy_to_panels,
    .apply = apply,
#ifdef HAS_CONVERSIONS
    .convert = convert,
    .split_pairs = split_pairs,
#endif
    .spin = spin,
};
