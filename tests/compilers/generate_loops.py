#!/usr/bin/env python3
"""Prints a C file of loops over objects that only locals name, for run_loops.c. With N, it prints every Nth loop.

The file does not include lull.h, so nothing but the compiler's flags protects it.
"""
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, product

COUNT = 4  # as in loops.h

ELEMENTS = ["char", "int", "long", "wide"]
INDEXES = ["int", "unsigned", "long", "size_t"]
# Each subscript, and the elements that it reaches on turns 0, 1...
SUBSCRIPTS = {
    "at - first": range(COUNT),
    "at + shift": range(COUNT),
    "at - FIRST": range(COUNT),
    "last - 1 - at": range(COUNT)[::-1],
    "2 * (at - first) + 1": range(1, 2 * COUNT, 2),
    "3 * at + 3 * shift": range(0, 3 * COUNT, 3),
}
DIRECTIONS = {
    "for (I at = first; at < last; at++)": range(COUNT),
    "for (I at = last; at-- > first;)": range(COUNT),
    "for (I at = first; at != last; at += 2)": range(0, COUNT, 2),
}
# Each body, and how many times it adds its element's number.
BODIES = {"sum += a[X];": 1, "sum += a[X] + b[X];": 2, "c[X] += a[X]; work(); sum += b[X] + c[X];": 3}
# Loops that move their pointers or are nested, the elements that they add, and how many times.
WALKS = {
    "for (I n = last - first; n; n--) { work(); sum += *a++; }": (range(COUNT), 1),
    "for (I at = first; at < last; at++) { work(); sum += *a++ + *b++; }": (range(COUNT), 2),
    "for (T *end = a + (last - first); a < end; a++, b++) { work(); sum += *a + *b; }": (range(COUNT), 2),
    "for (I at = first; at < last; at++, a++) { work(); sum += *a + b[at + shift]; }": (range(COUNT), 2),
    "for (a += last - first, b += last - first; first++ < last;) { work(); sum += *--a + *--b; }": (range(COUNT), 2),
    "for (I at = first; at < last; at++) { a++; work(); sum += a[at + shift]; }": (range(1, 2 * COUNT, 2), 1),
    "for (I at = first; at < last; at++) { work(); sum += *(a + (at - first) + 1); }": (range(1, COUNT + 1), 1),
    "for (I row = first; row < last; row += 2) for (I at = first; at < last; at++) "
    "{ work(); sum += a[(row - first) * 2 + at + shift]; }": (range(2 * COUNT), 1),
}
# Where the pointers come from.
SOURCES = ["call", "argument", "member", "call", "helper"]


@dataclass(frozen=True)
class Loop:
    element: str
    index: str
    code: str
    expected: int
    source: str

    def arrays(self) -> list[str]:
        return [name for name in "abc" if re.search(rf"\b{name}\b", self.code)]

    def arguments(self) -> list[str]:
        return self.arrays() if self.source == "argument" else []

    def parameters(self) -> str:
        return ", ".join([f"{self.index} {name}" for name in ("shift", "first", "last")] +
                         [f"{self.element} *{name}" for name in self.arguments()])

    def new_array(self) -> str:
        return f"numbers(sizeof({self.element}))"

    def function(self, name: str) -> str:
        code, value = self.code, f"inlined({self.new_array()})" if self.source == "helper" else self.new_array()
        begin = "".join(f"T *{array} = {value}; " for array in self.arrays() if array not in self.arguments())
        if self.source == "member" and "a[" in code and "a++" not in code:
            begin = begin.replace("T *a", "struct { T all[ELEMENTS]; } *a")
            code = code.replace("a[", "a->all[")
        return (f"APART static long {name}({self.parameters()})\n"
                f"{{ typedef {self.element} T; typedef {self.index} I; long sum = 0; {begin}{code} return sum; }}")

    def caller_name(self) -> str:
        return f"call_{self.index}" + f"_{self.element}" * len(self.arguments())

    def caller(self) -> str:
        """Calls any loop with these parameters."""
        arrays = f", {self.new_array()}" * len(self.arguments())
        return (f"static long {self.caller_name()}(any_function *function, long first)\n"
                f"{{ return ((long (*)({self.parameters()}))function)(-first, first, first + COUNT{arrays}); }}")


def total(elements: list[int], times: int) -> int:
    return times * sum(element + 1 for element in elements)


def loops() -> Iterator[Loop]:
    sources = cycle(SOURCES)
    for element, index in product(ELEMENTS, INDEXES):
        for subscript, direction, body in product(SUBSCRIPTS, DIRECTIONS, BODIES):
            reached = [SUBSCRIPTS[subscript][turn] for turn in DIRECTIONS[direction]]
            code = f"{direction} {{ work(); {body.replace('X', subscript)} }}"
            yield Loop(element, index, code, total(reached, BODIES[body]), next(sources))
        for code, (elements, times) in WALKS.items():
            yield Loop(element, index, code, total(list(elements), times), next(sources))


def main(step: int) -> None:
    chosen = list(loops())[::step]
    print('#include "loops.h"', *sorted({loop.caller() for loop in chosen}), sep="\n")
    for number, loop in enumerate(chosen):
        print(loop.function(f"loop_{number}"))
    print("const loop loops[] = {")
    for number, loop in enumerate(chosen):
        text = f"T = {loop.element}, I = {loop.index}, {loop.source}: {loop.code}"
        print(f'{{{loop.caller_name()}, (any_function *)loop_{number}, {loop.expected}, "{text}"}},')
    print("{0}};")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
