#include "core/weights/encodings.h"

#include "core/arithmetic.h"

static const encoding_traits encodings[] = {
    [WEFT_ENCODING_INT8] = {"int8", PLAIN_CODES, CENTRED, 8, 0, 1, 0},
    [WEFT_ENCODING_INT4] = {"int4", PLAIN_CODES, CENTRED, 4, 0, 2, 0},
    [WEFT_ENCODING_MXFP4] = {"mxfp4", PLAIN_CODES, E2M1, 4, 32, 2, 0},
    [WEFT_ENCODING_GPTQ_V1] = {"gptq_v1", GPTQ_WORDS, ZERO_POINT, 4, 0, 8, 0},
    [WEFT_ENCODING_GPTQ_V2] = {"gptq_v2", GPTQ_WORDS, ZERO_POINT, 4, 0, 8, 0},
    [WEFT_ENCODING_AWQ] = {"awq", AWQ_WORDS, ZERO_POINT, 4, 0, 1, 0},
    [WEFT_ENCODING_GGUF_Q4_0] = {"gguf_q4_0", GGUF_BLOCKS, CENTRED, 4, 32, 32, 18},
    [WEFT_ENCODING_GGUF_Q5_0] = {"gguf_q5_0", GGUF_BLOCKS, CENTRED, 5, 32, 32, 22},
    [WEFT_ENCODING_GGUF_Q8_0] = {"gguf_q8_0", GGUF_BLOCKS, CENTRED, 8, 32, 32, 34},
    [WEFT_ENCODING_GGUF_Q4_K] = {"gguf_q4_k", GGUF_BLOCKS, STEPPED_WITH_MINIMUM, 4, 32, 256, 144},
    [WEFT_ENCODING_GGUF_Q5_K] = {"gguf_q5_k", GGUF_BLOCKS, STEPPED_WITH_MINIMUM, 5, 32, 256, 176},
    [WEFT_ENCODING_GGUF_Q6_K] = {"gguf_q6_k", GGUF_BLOCKS, STEPPED, 6, 16, 256, 210},
    [WEFT_ENCODING_GGUF_MXFP4] = {"gguf_mxfp4", GGUF_BLOCKS, E2M1, 4, 32, 32, 17},
};

const encoding_traits *traits_of(weft_encoding encoding) {
    return encoding > 0 && (unsigned)encoding < COUNT_OF(encodings) ? &encodings[encoding] : NULL;
}

const char *weft_encoding_name(weft_encoding encoding) {
    const encoding_traits *traits = traits_of(encoding);
    return traits ? traits->name : NULL;
}
