/* Parses the part of Python's syntax that writers of .npy headers use. */
#include "array.h"
#include "npy.h"

#include <ctype.h>

typedef struct span {
    const char *begin, *end;
} span;

typedef struct parser {
    span rest;
    npy_header *header;
    reason *why;
} parser;

static bool malformed(const parser *p, const char *expected) {
    return REFUSE(p->why, "the header is malformed: expected %s", expected);
}

static bool is_one_of(char c, const char *set) {
    return c != '\0' && strchr(set, c);
}

static bool equals(span text, const char *word) {
    const size_t length = strlen(word);
    return (size_t)(text.end - text.begin) == length && memcmp(text.begin, word, length) == 0;
}

/* The next character that is not space, or NUL at the end. */
static char peek(span *rest) {
    while (rest->begin < rest->end && isspace((unsigned char)*rest->begin))
        rest->begin++;
    if (rest->begin == rest->end)
        return '\0';
    return *rest->begin;
}

static bool take(span *rest, const char *token) {
    const size_t length = strlen(token);
    if (!peek(rest) || (size_t)(rest->end - rest->begin) < length ||
        memcmp(rest->begin, token, length) != 0)
        return false;
    rest->begin += length;
    return true;
}

/* Only printable ASCII passes, so that the contents are safe to quote in a message. */
static bool take_string(span *rest, span *contents) {
    const char quote = peek(rest);
    if (!is_one_of(quote, "'\""))
        return false;
    const char *end = rest->begin + 1;
    while (end < rest->end && *end != quote && isprint((unsigned char)*end))
        end++;
    if (end == rest->end || *end != quote)
        return false;
    *contents = (span){rest->begin + 1, end};
    rest->begin = end + 1;
    return true;
}

/* Saturates at INT64_MAX. */
static bool take_number(span *rest, int64_t *number) {
    if (!isdigit((unsigned char)peek(rest)))
        return false;
    for (*number = 0; rest->begin < rest->end && isdigit((unsigned char)*rest->begin);
         rest->begin++)
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, *rest->begin - '0', number))
            *number = INT64_MAX;
    return true;
}

static bool is_readable(char kind, int64_t bytes) {
    if (bytes == 1)
        return is_one_of(kind, "iub");
    return is_one_of(kind, "iuf") && (bytes == 2 || bytes == 4 || bytes == 8);
}

static const char *describe_unreadable(char kind, int64_t bytes) {
    if (kind == 'O')
        return "pickled Python objects";
    if (kind == 'c')
        return "complex numbers";
    if (kind == 'f' && bytes > 8)
        return "long doubles";
    if (kind == 'V')
        return "raw bytes, which is how NumPy saves bfloat16 and other added types";
    if (is_one_of(kind, "SU"))
        return "text";
    if (is_one_of(kind, "Mm"))
        return "dates or times";
    return "an unknown type";
}

static bool parse_descr(parser *p) {
    span descr;
    if (take(&p->rest, "["))
        return REFUSE(p->why, "it holds records with named fields: save one field as an array");
    if (!take_string(&p->rest, &descr))
        return malformed(p, "a quoted type after 'descr'");

    span rest = descr;
    p->header->big_endian = peek(&rest) == '>' || (peek(&rest) != '<' && HOST_IS_BIG_ENDIAN);
    rest.begin += is_one_of(peek(&rest), "<>=|");
    const char kind = peek(&rest);
    rest.begin += kind != '\0';
    int64_t bytes = 0;
    if (!take_number(&rest, &bytes) || peek(&rest) || !is_readable(kind, bytes))
        return REFUSE(p->why, "it holds %s ('%.*s'): weft reads float16, 32 and 64, and integers",
                      describe_unreadable(kind, bytes), (int)(descr.end - descr.begin),
                      descr.begin);
    p->header->type = (npy_type){(npy_kind)kind, (int32_t)bytes};
    return true;
}

static bool parse_order(parser *p) {
    p->header->fortran_order = take(&p->rest, "True");
    return p->header->fortran_order || take(&p->rest, "False") ||
           malformed(p, "True or False after 'fortran_order'");
}

static bool parse_shape(parser *p) {
    npy_header *header = p->header;
    if (!take(&p->rest, "("))
        return malformed(p, "a tuple after 'shape'");
    for (header->rank = 0; !take(&p->rest, ")"); header->rank++) {
        int64_t size;
        if (!take_number(&p->rest, &size))
            return malformed(p, "a size of zero or more in the shape");
        if (header->rank == WEFT_MAX_RANK)
            return REFUSE(p->why, "it has more than the %d axes that weft takes", WEFT_MAX_RANK);
        header->shape[header->rank] = size;
        take(&p->rest, "L"); /* as Python 2 wrote long integers */
        if (!take(&p->rest, ",") && peek(&p->rest) != ')')
            return malformed(p, "',' or ')' in the shape");
    }
    return shape_is_addressable(header->rank, header->shape) ||
           REFUSE(p->why, "the header claims a shape too large for any file to hold");
}

enum { KEY_COUNT = 3 };

static const struct {
    const char *name;
    bool (*parse_value)(parser *p);
} keys[KEY_COUNT] = {
    {"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static bool parse_entry(parser *p, bool seen[KEY_COUNT]) {
    span name;
    if (!take_string(&p->rest, &name) || !take(&p->rest, ":"))
        return malformed(p, "a quoted key and a colon");
    for (int i = 0; i < KEY_COUNT; i++) {
        if (equals(name, keys[i].name) && !seen[i]) {
            seen[i] = true;
            return keys[i].parse_value(p);
        }
    }
    return REFUSE(p->why, "the header has an unknown or repeated key, '%.*s'",
                  (int)(name.end - name.begin), name.begin);
}

bool npy_parse_header(const char *text, size_t length, npy_header *header, reason *why) {
    parser p = {{text, text + length}, header, why};
    bool seen[KEY_COUNT] = {false};
    *header = (npy_header){0};
    if (!take(&p.rest, "{"))
        return malformed(&p, "a dictionary");
    while (!take(&p.rest, "}")) {
        if (!parse_entry(&p, seen))
            return false;
        if (!take(&p.rest, ",") && peek(&p.rest) != '}')
            return malformed(&p, "',' or '}' after a value");
    }
    if (peek(&p.rest) || p.rest.begin != p.rest.end)
        return malformed(&p, "only padding after the dictionary");
    for (int i = 0; i < KEY_COUNT; i++)
        if (!seen[i])
            return REFUSE(why, "the header has no '%s'", keys[i].name);
    return true;
}
