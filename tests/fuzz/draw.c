#include "draw.h"

#include <sys/mman.h>

#include "support/random.h"

enum { SLOTS = 96, GUARD = 1 << 16, MOST_ELEMENTS = 1 << 16, LONGEST_EXTENT = 1 << 20 };

static char *slots, numbers[LONGEST_EXTENT];
static weft_tensor tensors[SLOTS];
static int32_t slots_taken, tensors_taken;

static char *slot_at(int32_t index) {
    return slots + GUARD + (size_t)index * (MOST_BYTES + GUARD);
}

static void map_slots(void) {
    slots = mmap(NULL, GUARD + (size_t)SLOTS * (MOST_BYTES + GUARD), PROT_NONE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(slots != MAP_FAILED);
    for (int32_t i = 0; i < SLOTS; i++)
        REQUIRE(mprotect(slot_at(i), MOST_BYTES, PROT_READ | PROT_WRITE) == 0);
    for (size_t i = 0; i < sizeof numbers; i++)
        numbers[i] = (char)(0x30 | (mix(0, i) & 0x8F));
}

input start_input(const uint8_t *data, size_t size, bool stand_in_is_null) {
    if (!slots)
        map_slots();
    slots_taken = tensors_taken = 0;
    return (input){data, data + size, stand_in_is_null ? NULL : slots + GUARD / 2, true};
}

void *take_guarded(size_t bytes) {
    REQUIRE(slots_taken < SLOTS);
    return bytes <= MOST_BYTES ? slot_at(slots_taken++) + MOST_BYTES - bytes : NULL;
}

uint8_t draw_byte(input *in) {
    return in->next < in->end ? *in->next++ : 0;
}

bool draw_rarely(input *in) {
    return draw_byte(in) >> 4 == 14; /* not 255, of which the fuzzer inserts long runs */
}

int64_t draw_size(input *in) {
    const int byte = draw_byte(in);
    if (byte < 128)
        return (byte + 2) % 40;
    const int more = draw_byte(in), near = more % 4 - 2;
    if (byte < 224)
        return 16 * (byte - 127) + near;
    return (int64_t)(((UINT64_C(1) << more / 4) + (uint64_t)near) & INT64_MAX);
}

static int64_t draw_number(input *in) {
    const int64_t size = draw_size(in);
    return draw_byte(in) % 4 == 3 ? -size - 1 : size;
}

int64_t draw_instead_of(input *in, int64_t usual) {
    return draw_rarely(in) ? draw_number(in) : usual;
}

size_t draw_struct_size(input *in, size_t own) {
    if (!draw_rarely(in))
        return own;
    const size_t byte = draw_byte(in); /* whole words, as half a pointer would be a wild one */
    return byte < 128 ? byte * 8 % own : byte << 8;
}

shape with_axis(shape s, int64_t size) {
    s.size[s.rank++] = size;
    return s;
}

shape with_matrix(shape batch, int64_t rows, int64_t columns) {
    return with_axis(with_axis(batch, rows), columns);
}

shape draw_batch(input *in) {
    static const int32_t ranks[] = {0, 0, 0, 0, 0, 1, 1, 1, 2, 3, 6};
    shape batch = {0};
    for (int32_t rank = DRAW_CHOICE(in, ranks); rank > 0; rank--)
        batch = with_axis(batch, draw_rarely(in) ? draw_size(in) : 1 + draw_byte(in) % 3);
    return batch;
}

shape draw_broadcast(input *in, shape s) {
    const int ones = draw_byte(in), hidden = draw_byte(in) % 8;
    shape result = {0};
    for (int32_t axis = 0; axis < s.rank; axis++) {
        const bool is_one = ones >> axis & 1;
        if (!is_one || result.rank || axis >= hidden)
            result = with_axis(result, is_one ? 1 : s.size[axis]);
    }
    return result;
}

static void bend(input *in, weft_tensor *x) {
    const int byte = draw_byte(in), axis = byte / 8 % WEFT_MAX_RANK;
    uint64_t *strides = (uint64_t *)x->stride; /* which may wrap */
    switch (byte % 8) {
    case 0:
        strides[axis] = -strides[axis];
        break;
    case 1:
        for (int i = 0, factor = 2 + draw_byte(in) % 3; i <= axis; i++)
            strides[i] *= (uint64_t)factor;
        break;
    case 2:
        strides[axis] = 0;
        break;
    case 3:
        x->stride[axis] = draw_number(in);
        break;
    case 4:
        x->offset = draw_number(in);
        break;
    case 5:
        x->shape[axis] = draw_number(in);
        break;
    case 6:
        x->rank = draw_byte(in) % (WEFT_MAX_RANK + 3) - 1;
        break;
    default:
        x->type = (weft_type)(draw_byte(in) % 16);
    }
}

static size_t size_of(const weft_tensor *x) {
    return (size_t)weft_type_bits(x->type) / 8;
}

/* The offsets of the lowest element and of the one past the highest, in floating point so that they
 * cannot overflow. False if the tensor is senseless or too large to give memory to. */
static bool measure(const weft_tensor *x, double *low, double *end) {
    if (!size_of(x) || x->rank < 0 || x->rank > WEFT_MAX_RANK)
        return false;
    double count = 1;
    *low = (double)x->offset, *end = *low + 1;
    for (int32_t axis = 0; axis < x->rank; axis++) {
        if (x->shape[axis] < 0)
            return false;
        const double reach = ((double)x->shape[axis] - 1) * (double)x->stride[axis];
        *(reach < 0 ? low : end) += reach;
        count *= (double)x->shape[axis];
    }
    if (count == 0)
        *low = *end = 0;
    return count <= MOST_ELEMENTS && *low > -0x1p32 && *end < 0x1p32 &&
           (*end - *low) * (double)size_of(x) <= LONGEST_EXTENT;
}

extent extent_of(const weft_tensor *x) {
    double low, end;
    if (!x->data || !measure(x, &low, &end))
        return (extent){slots, 0};
    return (extent){(char *)x->data + (int64_t)low * (int64_t)size_of(x),
                    (size_t)(end - low) * size_of(x)};
}

int64_t element_count(const weft_tensor *x) {
    uint64_t count = 1; /* may wrap on its way to a size of zero */
    for (int32_t axis = 0; axis < x->rank; axis++)
        count *= (uint64_t)x->shape[axis];
    return (int64_t)count;
}

char *element_at(const weft_tensor *x, int64_t index) {
    int64_t offset = x->offset;
    for (int32_t axis = x->rank - 1; axis >= 0; index /= x->shape[axis--])
        offset += index % x->shape[axis] * x->stride[axis];
    return (char *)x->data + offset * (int64_t)size_of(x);
}

static void fill(input *in, extent memory, size_t size, filling contents) {
    memcpy(memory.begin, numbers, memory.bytes);
    for (size_t i = 0; contents.period > 0 && size <= 8 && i < memory.bytes / size; i++) {
        const int64_t value = (int64_t)i / contents.run % contents.period;
        memcpy(memory.begin + i * size, &value, size);
    }
    while (draw_rarely(in)) {
        const size_t first = (size_t)draw_size(in) % (memory.bytes / size) * size;
        for (size_t byte = first; byte < first + size; byte++)
            memory.begin[byte] = (char)draw_byte(in);
    }
}

static void give_memory(input *in, weft_tensor *x, filling contents) {
    double low = 0, end = 0;
    const bool exists = measure(x, &low, &end), at_the_end = draw_byte(in) % 4 < 3;
    in->all_exist &= exists;
    x->data = in->stand_in;
    if (!exists || low == end)
        return;
    const size_t bytes = (size_t)(end - low) * size_of(x);
    char *memory = take_guarded(at_the_end ? bytes : MOST_BYTES);
    REQUIRE(memory);
    fill(in, (extent){memory, bytes}, size_of(x), contents);
    x->data = memory - (int64_t)low * (int64_t)size_of(x);
    if (draw_rarely(in))
        x->data =
            size_of(x) > 1 && draw_byte(in) % 2 ? (char *)x->data + (at_the_end ? -1 : 1) : NULL;
}

const weft_tensor *draw_tensor(input *in, weft_type type, shape s, filling contents) {
    REQUIRE(tensors_taken < SLOTS);
    weft_tensor *x = &tensors[tensors_taken++];
    *x = weft_array(NULL, type, s.rank, s.size);
    if (draw_byte(in) % 4 == 3 && s.rank >= 2) {
        x->stride[s.rank - 2] = 1;
        x->stride[s.rank - 1] = s.size[s.rank - 2];
    }
    while (draw_rarely(in))
        bend(in, x);
    give_memory(in, x, contents);
    return x;
}

void run_in_turn(void *pool, int32_t count, void (*task)(void *, int32_t), void *argument) {
    (void)pool;
    for (int32_t i = 0; i < count; i++)
        task(argument, i);
}

weft_status check_status(const char *function, weft_status status) {
    const char *sentence = weft_last_error();
    const size_t length = strlen(function);
    REQUIRE(status == WEFT_OK || status == WEFT_INVALID || status == WEFT_UNSUPPORTED);
    REQUIRE(status == WEFT_OK || (!strncmp(sentence, function, length) && sentence[length] == ':' &&
                                  !strstr(sentence, "(null)")));
    return status;
}
