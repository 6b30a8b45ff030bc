/* Quicker forms of two functions of Lean's runtime, which the linker's `--wrap` puts in their place.
   They return the same objects, and allocate as many, so heartbeats stay as they are. */

#include <lean/lean.h>

/* Lean goes through GMP even for small numbers, which is most of the time of linarith's simplex. */
lean_object *__real_lean_nat_gcd(lean_object *, lean_object *);

lean_object *__wrap_lean_nat_gcd(lean_object *first, lean_object *second) {
    if (!lean_is_scalar(first) || !lean_is_scalar(second)) return __real_lean_nat_gcd(first, second);
    size_t a = lean_unbox(first), b = lean_unbox(second);
    while (b > 1) {
        size_t rest = a % b;
        a = b, b = rest;
    }
    return lean_box(b ? 1 : a);
}

/* Lean merges the equal parts of every proof, and of all the hypotheses at each nested `by`.
   Its tables allocate for each entry, and these do not. */
uint8_t lean_sharecommon_eq(lean_object *, lean_object *);
uint64_t lean_sharecommon_hash(lean_object *);

typedef struct { uint64_t key; lean_object *value; } entry;
typedef struct { entry *entries; size_t size, used; } table;
typedef struct { table by_address, by_content; } sharing;

/* The entry of `key`, or the empty one where it belongs. Given `content`, the value must equal it. */
static inline entry *place(table *in, uint64_t key, lean_object *content) {
    for (size_t index = (key * 0x9E3779B97F4A7C15u) >> 32;; index++) {
        entry *at = &in->entries[index & (in->size - 1)];
        if (!at->value || (at->key == key && (!content || lean_sharecommon_eq(at->value, content)))) return at;
    }
}

static table new_table(size_t size) {
    table made = {__builtin_calloc(size, sizeof(entry)), size, 0};
    if (!made.entries) lean_internal_panic_out_of_memory();
    return made;
}

static void fill(table *in, entry *at, uint64_t key, lean_object *value) {
    *at = (entry){key, value};
    if (2 * ++in->used < in->size) return;
    table larger = new_table(4 * in->size);
    for (entry *old = in->entries; old < in->entries + in->size; old++)
        if (old->value) *place(&larger, old->key, old->value) = *old;
    __builtin_free(in->entries);
    in->entries = larger.entries, in->size = larger.size;
}

/* Takes `object`, and gives the first that was equal to it. */
static lean_object *first_equal(sharing *seen, lean_object *object) {
    uint64_t hash = lean_sharecommon_hash(object);
    entry *at = place(&seen->by_content, hash, object);
    lean_object *first = at->value;
    if (!first) return fill(&seen->by_content, at, hash, object), object;
    lean_inc_ref(first), lean_dec_ref(object);
    return first;
}

static lean_object *shared(sharing *seen, lean_object *object) {
    if (lean_is_scalar(object)) return object;
    unsigned tag = lean_ptr_tag(object);
    if (!lean_is_ctor(object) && tag != LeanArray) {
        lean_inc_ref(object);
        return tag == LeanString || tag == LeanMPZ || tag == LeanScalarArray ? first_equal(seen, object) : object;
    }
    bool may_recur = !lean_is_exclusive(object);
    lean_object *copy = may_recur ? place(&seen->by_address, (size_t)object, NULL)->value : NULL;
    if (copy) return lean_inc_ref(copy), copy;
    if (tag == LeanArray) {
        size_t size = lean_array_size(object);
        copy = lean_alloc_array(size, size);
        for (size_t at = 0; at < size; at++) lean_array_set_core(copy, at, shared(seen, lean_array_get_core(object, at)));
    } else {
        unsigned size = lean_ctor_num_objs(object);
        size_t scalars = lean_object_byte_size(object) - sizeof(lean_ctor_object) - size * sizeof(void *);
        copy = lean_alloc_ctor(tag, size, scalars);
        for (unsigned at = 0; at < size; at++) lean_ctor_set(copy, at, shared(seen, lean_ctor_get(object, at)));
        __builtin_memcpy(lean_ctor_scalar_cptr(copy), lean_ctor_scalar_cptr(object), scalars);
    }
    copy = first_equal(seen, copy);
    if (may_recur) fill(&seen->by_address, place(&seen->by_address, (size_t)object, NULL), (size_t)object, copy);
    return copy;
}

lean_object *__wrap_lean_sharecommon_quick(lean_object *object) {
    sharing seen = {new_table(1024), new_table(1024)};
    lean_object *result = shared(&seen, object);
    __builtin_free(seen.by_address.entries), __builtin_free(seen.by_content.entries);
    return result;
}
