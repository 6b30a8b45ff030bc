"""Makes compiled tactics spend the heartbeats that interpreted ones do.

A heartbeat is an allocation. Lean's interpreter allocates for each machine word that it hands to a
compiled function or gets back, and machine code does not. That would let linarith's simplex get by
on a fiftieth of plain Lean's heartbeats, so each such call is wrapped in one that charges for them.
"""

import re

_PROTOTYPE = re.compile(r"^(\w+\*?) (lean_\w+)\((.+)\);$", re.MULTILINE)
_BOXED = ("size_t", "uint64_t", "double")
_CHARGE = """#include <lean/lean.h>
__attribute__((weak)) void _ZN4lean14add_heartbeatsEm(uint64_t);
static inline void charge(int count) {
    if (_ZN4lean14add_heartbeatsEm) _ZN4lean14add_heartbeatsEm(count);
    else while (count--) lean_inc_heartbeat();
}
"""


def charging_header(code: str) -> str:
    """To be included before a module's C, which declares each primitive that it calls."""
    parts = [_CHARGE]
    for result, name, listed in dict.fromkeys(_PROTOTYPE.findall(code)):
        types = listed.split(", ")
        if count := sum(kind in _BOXED for kind in (result, *types)):
            names = [f"x{place}" for place in range(len(types))]
            parameters = ", ".join(map(" ".join, zip(types, names, strict=True)))
            parts.append(
                f"{result} {name}({listed});\n"
                f"static inline {result} charged_{name}({parameters}) "
                f"{{ charge({count}); return {name}({', '.join(names)}); }}\n"
                f"#define {name} charged_{name}\n"
            )
    return "".join(parts)
