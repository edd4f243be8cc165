#include "cpu/groups.h"

#include "core/arithmetic.h"
#include "core/bidding.h"
#include "core/error.h"
#include "core/view.h"
#include "cpu/cache_line.h"
#include "cpu/parallel.h"
#include "cpu/scratch.h"
#include "cpu/share.h"

#include <stdatomic.h>

/* Groups whose first rows are kept at a time. */
enum { GROUPS_IN_A_ROUND = 256 };
/* Reading a group's weights takes about as long as multiplying so many rows by them. */
enum { ROWS_FOR_WEIGHTS = 8 };
/* A thread takes whole groups if it gets at least so many: then none waits long for the last one.
 * Larger groups run one after another, each on all the threads. */
enum { GROUPS_FOR_A_THREAD = 4 };
/* Rows are gathered in runs of this many L2s, which even for a deep K repay a pass over weights. */
enum { GATHERED_CACHES = 8 };
/* A rough rate, only for choosing how many threads the groups are worth. */
static const double PRODUCTS_PER_CYCLE = 16;

/* A seat's memory: gathered rows of a, their zero points or scales, and the kernels' workspace. */
typedef struct seat_layout {
    int64_t rows, row_bytes;
    int64_t scaling, workspace, bytes; /* offsets, and the end */
} seat_layout;

/* Bidding takes longer than multiplying a few rows by small weights, so groups of up to so many
 * rows share an offer with those of the same size. */
enum { MOST_ROWS_REMEMBERED = 16 };

typedef struct known_offer {
    atomic_int is_claimed; /* to exchange a byte, GCC 12 for RISC-V would need libatomic */
    atomic_bool is_ready;
    offer chosen;
} known_offer;

typedef struct grouped_job {
    const problem *p;
    const char *wanted;
    seat_layout seat;
    char *memory;
    int64_t first_group;
    int64_t starts[GROUPS_IN_A_ROUND + 1];
    int32_t small_groups[GROUPS_IN_A_ROUND];
    known_offer *known; /* for one thread, by the count of rows less one */
    _Atomic weft_status failure;
} grouped_job;

static void move_operand(operand *x, int64_t group, int64_t row) {
    x->offset += group * x->batch_stride[0] + row * x->row_stride;
    x->batch_stride[0] = 0;
}

/* The product of `rows` rows with one group's weights. */
static void cut_out(const problem *p, int64_t group, int64_t a_row, int64_t c_row, int64_t rows,
                    problem *part) {
    *part = *p;
    part->m = rows;
    part->batch = (batch_shape){.count = 1};
    move_operand(&part->a, group, a_row);
    move_operand(&part->b, group, 0);
    move_operand(&part->c, group, c_row);
    if (p->scaling.kind != UNSCALED) {
        move_operand(&part->scaling.a, group, a_row);
        move_operand(&part->scaling.b, group, 0);
    }
    for (int32_t i = 0; i < p->step_count; i++)
        if (step_has_tensor(p->steps[i].kind))
            move_operand(&part->steps[i].tensor, group, c_row);
}

static void typical_group(const problem *p, problem *typical) {
    cut_out(p, 0, 0, 0, divide_up(p->m, p->batch.count), typical);
    typical->is_grouped = p->groups.scatters;
}

/* Zero points or block scales in a row of a. None takes more than four bytes. */
static int64_t scaling_length(const problem *p) {
    return p->scaling.kind == BLOCK_SCALES ? divide_up(p->k, SCALE_BLOCK) : 1;
}

static seat_layout lay_out_seat(const problem *p, size_t workspace) {
    seat_layout seat = {.rows = p->m};
    if (p->groups.gathers && p->k > 0) {
        seat.row_bytes = padded_row_bytes(p->k * type_size(p->a.type));
        const int64_t budget = GATHERED_CACHES * this_machine.l2, fitting = budget / seat.row_bytes;
        seat.rows = max_i64(min_i64(p->m, fitting), 1); /* a single row is read in place */
        /* Neither part grows as K shrinks, so a plan's workspace serves its smaller runs. */
        seat.scaling = p->m <= fitting ? p->m * seat.row_bytes : round_up(budget, CACHE_LINE);
        const int64_t entries = min_i64(p->m * scaling_length(p), budget / CACHE_LINE);
        seat.workspace = seat.scaling + round_up(entries * type_size(WEFT_S32), CACHE_LINE);
    }
    seat.bytes = seat.workspace + round_up((int64_t)workspace, CACHE_LINE);
    return seat;
}

static size_t kernel_workspace(const problem *p, int32_t threads) {
    problem all_rows;
    cut_out(p, 0, 0, 0, p->m, &all_rows);
    all_rows.threading.threads = threads;
    return p->device->backend->workspace_bound(&all_rows);
}

static size_t grouped_workspace(const problem *p) {
    const int32_t threads = thread_limit(&p->threading);
    return (size_t)(max_i64(threads * lay_out_seat(p, kernel_workspace(p, 1)).bytes,
                            lay_out_seat(p, kernel_workspace(p, threads)).bytes) +
                    CACHE_LINE);
}

/* Points x at a copy of the listed rows. */
static void gather(operand *x, const int32_t *rows, int64_t count, int64_t length, char *copy,
                   int64_t row_bytes) {
    const view from = matrix_view(x, &(batch_shape){.count = 1}, 0);
    const int64_t size = type_size(x->type);
    const int64_t run = from.column_stride == 1 ? length : 1;
    for (int64_t i = 0; i < count; i++)
        for (int64_t column = 0; column < length; column += run)
            memcpy(copy + i * row_bytes + column * size, view_from(from, rows[i], column).data,
                   (size_t)(run * size));
    *x = (operand){
        .data = copy, .type = x->type, .row_stride = row_bytes / size, .column_stride = length > 1};
}

/* A named kernel has taken the typical group. It is too late to refuse another. */
static bool bid_for_part(problem *part, const char *wanted, offer *chosen) {
    if (wanted && find_best_offer(part, wanted, chosen))
        return true;
    part->kernel_is_named = false;
    return find_best_offer(part, NULL, chosen);
}

/* Parts with as many rows differ only in their addresses, which no bid sees. */
static weft_status run_part(const grouped_job *job, problem *part) {
    const bool is_small = part->threading.threads == 1 && part->m <= MOST_ROWS_REMEMBERED;
    known_offer *known = is_small ? &job->known[part->m - 1] : NULL;
    if (known && known->is_ready)
        return known->chosen.kernel->run(part, &known->chosen);
    offer chosen;
    if (!bid_for_part(part, job->wanted, &chosen))
        return WEFT_UNSUPPORTED;
    if (known && !atomic_exchange(&known->is_claimed, true)) {
        known->chosen = chosen;
        atomic_store_explicit(&known->is_ready, true, memory_order_release);
    }
    return chosen.kernel->run(part, &chosen);
}

static weft_status multiply_rows(const grouped_job *job, int64_t group, int64_t first,
                                 int64_t count, char *memory, bool has_all_threads) {
    const problem *p = job->p;
    const row_groups *groups = &p->groups;
    /* A single row needs neither copy nor map. */
    const bool gathers = groups->gathers && count > 1, scatters = groups->scatters && count > 1;
    const int64_t a_row = groups->gathers ? groups->a_rows[first] : first;
    const int64_t c_row = groups->scatters ? groups->c_rows[first] : first;
    problem part;
    cut_out(p, group, gathers ? 0 : a_row, scatters ? 0 : c_row, count, &part);
    part.is_grouped = scatters; /* the epilogue then follows c_rows */
    if (scatters)
        part.groups.c_rows += first;
    if (gathers && p->k > 0) {
        const int32_t *rows = groups->a_rows + first;
        gather(&part.a, rows, count, p->k, memory, job->seat.row_bytes);
        if (p->scaling.kind != UNSCALED && p->scaling.a.row_stride)
            gather(&part.scaling.a, rows, count, scaling_length(p), memory + job->seat.scaling,
                   scaling_length(p) * type_size(p->scaling.a.type));
    }
    if (!has_all_threads)
        part.threading.threads = 1;
    if (p->workspace)
        part.workspace = memory + job->seat.workspace;
    return run_part(job, &part);
}

static bool is_in_range(const row_groups *groups, int64_t row) {
    return (!groups->gathers ||
            (groups->a_rows[row] >= 0 && groups->a_rows[row] < groups->a_height)) &&
           (!groups->scatters ||
            (groups->c_rows[row] >= 0 && groups->c_rows[row] < groups->c_height));
}

/* In runs that fit the seat and hold no row that is skipped. */
static weft_status multiply_group(const grouped_job *job, int32_t index, int32_t seat,
                                  bool has_all_threads) {
    char *memory = job->memory ? job->memory + seat * job->seat.bytes : NULL;
    const int64_t end = job->starts[index + 1];
    for (int64_t first = job->starts[index], count; first < end; first += max_i64(count, 1)) {
        const int64_t most = divide_up(end - first, divide_up(end - first, job->seat.rows));
        for (count = 0; count < most && is_in_range(&job->p->groups, first + count);)
            count++;
        if (count)
            RETURN_IF_FAILED(multiply_rows(job, job->first_group + index, first, count, memory,
                                           has_all_threads));
    }
    return WEFT_OK;
}

static void multiply_small_group(void *argument, int64_t task, int32_t seat) {
    grouped_job *job = argument;
    const weft_status status = multiply_group(job, job->small_groups[task], seat, false);
    if (status != WEFT_OK)
        job->failure = status;
}

static int64_t work_of(const grouped_job *job, int32_t index) {
    const int64_t rows = job->starts[index + 1] - job->starts[index];
    return rows ? rows + ROWS_FOR_WEIGHTS : 0;
}

static weft_status run_round(grouped_job *job, int32_t count) {
    const problem *p = job->p;
    int64_t work = 0;
    for (int32_t i = 0; i < count; i++) {
        const int64_t size = max_i64(p->groups.sizes[job->first_group + i], 0);
        job->starts[i + 1] = min_i64(job->starts[i] + size, p->m);
        work += work_of(job, i);
    }
    const int32_t threads =
        threads_for(p, (double)work * (double)p->n * (double)p->k / PRODUCTS_PER_CYCLE);
    int32_t small_count = 0;
    for (int32_t i = 0; i < count; i++) {
        if (work_of(job, i) > work / threads / GROUPS_FOR_A_THREAD)
            RETURN_IF_FAILED(multiply_group(job, i, 0, true));
        else if (work_of(job, i))
            job->small_groups[small_count++] = i;
    }
    run_tasks(&p->threading, threads, small_count, multiply_small_group, job);
    job->starts[0] = job->starts[count];
    return job->failure;
}

static weft_status run_groups(const problem *p, const char *wanted) {
    known_offer known[MOST_ROWS_REMEMBERED]; /* an initialiser would clear the offers too */
    for (int32_t i = 0; i < MOST_ROWS_REMEMBERED; i++) {
        atomic_init(&known[i].is_claimed, false);
        atomic_init(&known[i].is_ready, false);
    }
    grouped_job job = {.p = p,
                       .wanted = wanted,
                       .known = known,
                       .seat = lay_out_seat(p, p->workspace ? kernel_workspace(p, 1) : 0)};
    if (p->workspace)
        job.memory = first_whole_line(p->workspace);
    else if (job.seat.bytes)
        job.memory = take_scratch((size_t)(thread_limit(&p->threading) * job.seat.bytes));
    if (job.seat.bytes && !job.memory)
        return fail(WEFT_NO_MEMORY, "there is no memory to gather rows in");

    weft_status status = WEFT_OK;
    for (; status == WEFT_OK && job.first_group < p->batch.count;
         job.first_group += GROUPS_IN_A_ROUND)
        status =
            run_round(&job, (int32_t)min_i64(GROUPS_IN_A_ROUND, p->batch.count - job.first_group));
    if (job.memory && !p->workspace)
        return_scratch(job.memory);
    /* The sentence of a failure on another thread stays with that thread. */
    return status == WEFT_OK
               ? WEFT_OK
               : fail(status, status == WEFT_NO_MEMORY ? "there is no memory for scratch"
                                                       : "no kernel takes one of the groups");
}

const group_runner cpu_groups = {typical_group, grouped_workspace, run_groups};
