/* Included before each compiled tactic. A heartbeat is an allocation, and Lean's interpreter allocates
   for every machine word that it hands to a primitive, which machine code does not. That would let
   linarith's simplex spend a fiftieth of plain Lean's heartbeats. So each turn of a loop over an
   array, and each look-up in a hash table, is charged a part of what the interpreter pays for it. */

#include <lean/lean.h>

static inline size_t charged_usize_add(size_t first, size_t second) {
    lean_inc_heartbeat();
    lean_inc_heartbeat();
    return lean_usize_add(first, second);
}

static inline size_t charged_uint64_to_usize(uint64_t hash) {
    for (int count = 0; count < 8; count++) lean_inc_heartbeat();
    return lean_uint64_to_usize(hash);
}

#define lean_usize_add charged_usize_add
#define lean_uint64_to_usize charged_uint64_to_usize
