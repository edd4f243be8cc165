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

static void set_bias(const peer *p, const void *bias) {
    require(cublasLtMatmulDescSetAttribute(p->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                           (const void *)&bias, sizeof bias));
}

static bool has_bias(const contest *c) {
    return c->fusion == BIAS_GELU || c->fusion == BIAS_GELU_TANH;
}

static void run(void *state, const operands *x, cudaStream_t stream) {
    static const float floats[] = {1, 0};
    static const double doubles[] = {1, 0};
    const peer *p = state;
    const contest *c = p->contest;
    const bool wide = c->type == WEFT_F64;
    void *output = c->fusion == SWIGLU ? gate_sums : x->c;
    if (has_bias(c))
        set_bias(p, x->bias);
    require(cublasLtMatmul(handle, p->operation, wide ? (const void *)doubles : floats, x->b, p->b,
                           x->a, p->a, wide ? (const void *)&doubles[1] : &floats[1], output, p->c,
                           output, p->c, p->algorithm, workspace, workspace_bytes, stream));
    if (c->fusion == SWIGLU)
        apply_swiglu(gate_sums, x->c, c->m, c->n, stream);
}

static peer describe(const rotation *r) {
    static const cudaDataType_t types[] = {[WEFT_F32] = CUDA_R_32F,
                                           [WEFT_F64] = CUDA_R_64F,
                                           [WEFT_F16] = CUDA_R_16F,
                                           [WEFT_BF16] = CUDA_R_16BF};
    const contest *c = &r->contest;
    const cudaDataType_t type = types[c->type];
    const cublasComputeType_t compute = c->type == WEFT_F64 ? CUBLAS_COMPUTE_64F
                                        : c->precision == WEFT_PRECISION_TF32
                                            ? CUBLAS_COMPUTE_32F_FAST_TF32
                                            : CUBLAS_COMPUTE_32F;
    const cublasOperation_t transpose = c->b_is_nk ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasLtEpilogue_t epilogue =
        has_bias(c) ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    const int64_t b_rows = c->b_is_nk ? c->k : c->n, b_columns = c->b_is_nk ? c->n : c->k;
    peer p = {.contest = c};
    require(
        cublasLtMatmulDescCreate(&p.operation, compute, c->type == WEFT_F64 ? type : CUDA_R_32F));
    require(cublasLtMatmulDescSetAttribute(p.operation, CUBLASLT_MATMUL_DESC_TRANSA, &transpose,
                                           sizeof transpose));
    require(cublasLtMatmulDescSetAttribute(p.operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue,
                                           sizeof epilogue));
    if (has_bias(c))
        set_bias(&p, operands_of(r, 0).bias);
    require(cublasLtMatrixLayoutCreate(&p.b, type, b_rows, b_columns, b_rows));
    require(cublasLtMatrixLayoutCreate(&p.a, type, c->k, c->m, c->k));
    require(cublasLtMatrixLayoutCreate(&p.c, type, c->n, c->m, c->n));
    return p;
}

static int ask_heuristic(const peer *p, cublasLtMatmulHeuristicResult_t *choices) {
    cublasLtMatmulPreference_t preference = NULL;
    int count = 0;
    require(cublasLtMatmulPreferenceCreate(&preference));
    require(cublasLtMatmulPreferenceSetAttribute(preference,
                                                 CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                 &workspace_bytes, sizeof workspace_bytes));
    require(cublasLtMatmulAlgoGetHeuristic(handle, p->operation, p->b, p->a, p->c, p->c, preference,
                                           CHOICES, choices, &count));
    require(cublasLtMatmulPreferenceDestroy(preference));
    require(count ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED);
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
