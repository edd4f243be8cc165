#include "peer.h"

#include <cublasLt.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHOICES = 6 };

static const size_t workspace_bytes = 128 << 20;

/* It is column-major, so it computes c^T = b^T a^T. */
typedef struct peer {
    const contest *contest;
    cublasLtMatmulDesc_t operation;
    cublasLtMatrixLayout_t a, b, c;
    const cublasLtMatmulAlgo_t *algorithm;
} peer;

/* These outlive a call, since laps refer to them. */
static cublasLtHandle_t handle;
static void *workspace, *gate_sums;

static void require(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return;
    fprintf(stderr, "cuBLASLt failed: %s\n", cublasLtGetStatusString(status));
    exit(EXIT_FAILURE);
}

static void set(const peer *p, cublasLtMatmulDescAttributes_t attribute, const void *value,
                size_t size) {
    require(cublasLtMatmulDescSetAttribute(p->operation, attribute, value, size));
}

static void set_pointer(const peer *p, cublasLtMatmulDescAttributes_t attribute,
                        const void *pointer) {
    set(p, attribute, (const void *)&pointer, sizeof pointer);
}

static bool has_bias(const contest *c) {
    return c->fusion == BIAS_GELU || c->fusion == BIAS_GELU_TANH;
}

static void set_tensors(const peer *p, const operands *x) {
    if (has_bias(p->contest))
        set_pointer(p, CUBLASLT_MATMUL_DESC_BIAS_POINTER, x->bias);
    if (p->contest->fusion >= LINE_SCALES) {
        set_pointer(p, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, x->b_scales);
        set_pointer(p, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, x->a_scales);
    }
}

static void set_fp8_modes(const peer *p) {
    const contest *c = p->contest;
    const int8_t fast = (int8_t)(c->precision == WEFT_PRECISION_FAST_FP8);
    set(p, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast);
    if (c->fusion < LINE_SCALES)
        return;
#if CUBLAS_VERSION >= 120900
    const bool blocks = c->fusion == BLOCK_SCALES;
    const int32_t of_b = blocks ? CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F
                                : CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    const int32_t of_a = blocks ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F
                                : CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
    set(p, CUBLASLT_MATMUL_DESC_A_SCALE_MODE, &of_b, sizeof of_b);
    set(p, CUBLASLT_MATMUL_DESC_B_SCALE_MODE, &of_a, sizeof of_a);
#else
    require(CUBLAS_STATUS_NOT_SUPPORTED);
#endif
}

static void run(void *state, const operands *x, cudaStream_t stream) {
    static const float floats[] = {1, 0};
    static const double doubles[] = {1, 0};
    static const int32_t integers[] = {1, 0};
    const peer *p = state;
    const contest *c = p->contest;
    const bool wide = c->type == WEFT_F64;
    const char *alpha = wide                 ? (const char *)doubles
                        : c->type == WEFT_S8 ? (const char *)integers
                                             : (const char *)floats;
    const char *beta = alpha + (wide ? sizeof(double) : sizeof(float));
    void *output = c->fusion == SWIGLU ? gate_sums : x->c;
    set_tensors(p, x);
    require(cublasLtMatmul(handle, p->operation, alpha, x->b, p->b, x->a, p->a, beta, output, p->c,
                           output, p->c, p->algorithm, workspace, workspace_bytes, stream));
    if (c->fusion == SWIGLU)
        apply_swiglu(gate_sums, x->c, c->m, c->n, stream);
}

static peer describe(const rotation *r) {
    static const cudaDataType_t types[] = {
        [WEFT_F32] = CUDA_R_32F,     [WEFT_F64] = CUDA_R_64F, [WEFT_F16] = CUDA_R_16F,
        [WEFT_BF16] = CUDA_R_16BF,   [WEFT_S8] = CUDA_R_8I,   [WEFT_S32] = CUDA_R_32I,
        [WEFT_E4M3] = CUDA_R_8F_E4M3};
    const contest *c = &r->contest;
    const cudaDataType_t type = types[c->type], output = types[c->output];
    const cublasComputeType_t compute = c->type == WEFT_F64  ? CUBLAS_COMPUTE_64F
                                        : c->type == WEFT_S8 ? CUBLAS_COMPUTE_32I
                                        : c->precision == WEFT_PRECISION_TF32
                                            ? CUBLAS_COMPUTE_32F_FAST_TF32
                                            : CUBLAS_COMPUTE_32F;
    const cublasOperation_t transpose = c->b_is_nk ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasLtEpilogue_t epilogue =
        has_bias(c) ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const int64_t b_rows = c->b_is_nk ? c->k : c->n, b_columns = c->b_is_nk ? c->n : c->k;
    peer p = {.contest = c};
    const operands first = operands_of(r, 0);
    require(cublasLtMatmulDescCreate(
        &p.operation, compute, c->type == WEFT_F64 || c->type == WEFT_S8 ? output : CUDA_R_32F));
    set(&p, CUBLASLT_MATMUL_DESC_TRANSA, &transpose, sizeof transpose);
    set(&p, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, sizeof epilogue);
    if (c->type == WEFT_E4M3)
        set_fp8_modes(&p);
    set_tensors(&p, &first);
    require(cublasLtMatrixLayoutCreate(&p.b, type, b_rows, b_columns, b_rows));
    require(cublasLtMatrixLayoutCreate(&p.a, type, c->k, c->m, c->k));
    require(cublasLtMatrixLayoutCreate(&p.c, output, c->n, c->m, c->n));
    return p;
}

static int ask_heuristic(const peer *p, cublasLtMatmulHeuristicResult_t *choices) {
    cublasLtMatmulPreference_t preference = NULL;
    int count = 0;
    require(cublasLtMatmulPreferenceCreate(&preference));
    require(cublasLtMatmulPreferenceSetAttribute(preference,
                                                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                 &workspace_bytes, sizeof workspace_bytes));
    const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
        handle, p->operation, p->b, p->a, p->c, p->c, preference, CHOICES, choices, &count);
    if (status != CUBLAS_STATUS_NOT_SUPPORTED)
        require(status);
    require(cublasLtMatmulPreferenceDestroy(preference));
    return count;
}

lap record_peer(const rotation *r, cudaStream_t stream) {
    if (!handle) {
        require(cublasLtCreate(&handle));
        require_cuda(cudaMalloc(&workspace, workspace_bytes));
    }
    if (r->contest.fusion == SWIGLU) {
        require_cuda(cudaFree(gate_sums));
        require_cuda(cudaMalloc(&gate_sums, 2 * r->c_bytes));
    }
    peer p = describe(r);
    cublasLtMatmulHeuristicResult_t choices[CHOICES];
    const int count = ask_heuristic(&p, choices);
    lap laps[CHOICES] = {0};
    double seconds[CHOICES] = {0};
    for (int i = 0; i < count; i++) {
        p.algorithm = &choices[i].algo;
        laps[i] = record_lap(run, &p, r, stream);
    }
    /* There and back, so that none gains from going first on a cool card. */
    for (int turn = 0; turn < 2 * count; turn++) {
        const int i = turn < count ? turn : 2 * count - 1 - turn;
        seconds[i] += time_lap(&laps[i], 2, stream);
    }
    int best = 0;
    for (int i = 1; i < count; i++) {
        const bool faster = seconds[i] < seconds[best];
        free_lap(&laps[faster ? best : i]);
        best = faster ? i : best;
    }
    cublasLtMatrixLayoutDestroy(p.a);
    cublasLtMatrixLayoutDestroy(p.b);
    cublasLtMatrixLayoutDestroy(p.c);
    cublasLtMatmulDescDestroy(p.operation);
    return laps[best];
}
