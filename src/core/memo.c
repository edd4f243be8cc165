#include "core/memo.h"

#include <stdatomic.h>
#include <stdlib.h>

/* Few enough to search them all, which unlike a hashed place cannot make two shapes of one model
 * evict each other for ever. */
enum { ENTRIES = 64 };

typedef struct entry {
    signature key;
    offer chosen;
} entry;

struct memo {
    atomic_int in_use; /* to exchange a byte, GCC 12 for RISC-V would need libatomic */
    int32_t oldest;
    uint64_t hashes[ENTRIES];
    entry entries[ENTRIES];
};

memo *create_memo(void) {
    return calloc(1, sizeof(memo));
}

static uint64_t hash_of(const signature *key) {
    uint64_t hash = 0;
    for (int64_t i = 0; i < key->length; i++)
        hash = hash * 1000003 + (uint64_t)key->words[i];
    return hash;
}

static bool enter(memo *known) {
    return !atomic_exchange_explicit(&known->in_use, 1, memory_order_acquire);
}

static void leave(memo *known) {
    atomic_store_explicit(&known->in_use, 0, memory_order_release);
}

bool recall_offer(memo *known, const signature *key, offer *chosen) {
    if (!enter(known))
        return false;
    const uint64_t hash = hash_of(key);
    bool found = false;
    for (int32_t i = 0; i < ENTRIES && !found; i++) {
        const entry *old = &known->entries[i];
        found = known->hashes[i] == hash && same_signature(key, &old->key);
        if (found)
            *chosen = old->chosen;
    }
    leave(known);
    return found;
}

void remember_offer(memo *known, const signature *key, const offer *chosen) {
    if (!enter(known))
        return;
    known->hashes[known->oldest] = hash_of(key);
    memcpy(&known->entries[known->oldest].key, key, signature_bytes(key));
    known->entries[known->oldest].chosen = *chosen;
    known->oldest = (known->oldest + 1) % ENTRIES;
    leave(known);
}
