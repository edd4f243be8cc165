/* Ends a split K: adds the partial sums, which are `a`, in order, and runs the epilogue. A
 * work-group takes part of one row. */
#define STRIP 4
#include "epilogue.clh"

kernel __attribute__((reqd_work_group_size(REDUCE_GROUP, 1, 1))) void reduce(PRODUCT_PARAMETERS) {
    uint group = first_group + get_group_id(0);
    strip_place place = {{{0}}};
    place.column = (take_digit(&group, p.column_tiles) * REDUCE_GROUP + get_local_id(0)) * STRIP;
    place.row = take_digit(&group, p.m);
    place.batch = place_in_batch(p.batch, group);
    place.length = strip_length(p.n - place.column);
    if (!place.length)
        return;

    long offset = element_offset(p.a, place.batch, place.row, place.column);
    sums first = 0, second = 0;
    for (int split = 0; split < p.splits; split++, offset += p.split_stride) {
        first += read_terms(a, p.a.type, offset, 1, place.length);
        if (p.second_half)
            second += read_terms(a, p.a.type, offset + p.second_half, 1, place.length);
    }
    write_output(&p, c, place, finish(&p, place, scaled(&p, first), scaled(&p, second), CHAIN));
}
