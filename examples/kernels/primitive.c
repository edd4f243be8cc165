/* The matmul primitive: attention scores against a cache of keys that grows by a token at a time.
 * It is described, checked and planned once, and then run without allocating. */
#include <weft/weft.h>

#include <stdio.h>
#include <stdlib.h>

/* Each of the cache's heads serves SHARING heads of queries. */
enum { HEADS = 2, SHARING = 3, WIDTH = 64, LONGEST = 40 };

static float queries[HEADS][SHARING][WIDTH], cache[HEADS][LONGEST][WIDTH];
static float results[HEADS][SHARING][LONGEST];

static void require(weft_status status) {
    if (status != WEFT_OK) {
        fprintf(stderr, "%s\n", weft_last_error());
        exit(EXIT_FAILURE);
    }
}

static void append_key(int token) {
    for (int head = 0; head < HEADS; head++)
        for (int i = 0; i < WIDTH; i++)
            cache[head][token][i] = (float)((head + token * i) % 7);
}

static int count_wrong(int tokens) {
    int wrong = 0;
    for (int query = 0; query < HEADS * SHARING; query++)
        for (int token = 0; token < tokens; token++) {
            const int head = query / SHARING, sharer = query % SHARING;
            float sum = 0;
            for (int i = 0; i < WIDTH; i++)
                sum += queries[head][sharer][i] * cache[head][token][i];
            wrong += results[head][sharer][token] != sum / 8;
        }
    return wrong;
}

int main(void) {
    for (int i = 0; i < HEADS * SHARING * WIDTH; i++)
        queries[i / WIDTH / SHARING][i / WIDTH % SHARING][i % WIDTH] = (float)(i % 5);

    /* Describe, at the largest sizes. The keys are broadcast along the second axis. */
    const int64_t of_queries[] = {HEADS, SHARING, 1, WIDTH}, of_keys[] = {HEADS, 1, LONGEST, WIDTH};
    const int64_t of_scores[] = {HEADS, SHARING, 1, LONGEST};
    const weft_tensor q = weft_array(queries, WEFT_F32, 4, of_queries);
    weft_tensor keys = weft_transposed(weft_array(cache, WEFT_F32, 4, of_keys));
    weft_tensor scores = weft_array(results, WEFT_F32, 4, of_scores);
    const weft_op ops[] = {weft_scale(0.125)};
    const weft_options options = {.size = sizeof options, .ops = ops, .op_count = 1};

    /* Check: which kernel takes it, and why each other one does not. */
    static char account[WEFT_EXPLAIN_CAPACITY];
    require(weft_explain(&q, &keys, &scores, &options, account, sizeof account));
    fputs(account, stdout);

    /* Plan. */
    weft_plan *plan;
    require(weft_plan_create(&q, &keys, &scores, &options, &plan));
    const size_t bytes = weft_plan_workspace_size(plan);
    const weft_run run = {.size = sizeof run, .workspace = malloc(bytes), .workspace_size = bytes};

    /* Run, on as much of the cache as is filled. */
    int wrong = 0;
    for (int tokens = 1; tokens <= LONGEST; tokens++) {
        append_key(tokens - 1);
        keys.shape[3] = scores.shape[3] = tokens;
        require(weft_plan_run(plan, &q, &keys, &scores, &run));
        wrong += count_wrong(tokens);
    }

    free(run.workspace);
    weft_plan_free(plan);
    printf("%d scores are wrong\n", wrong);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
