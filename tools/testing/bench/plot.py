# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Plots results against message size as SVG, on logarithmic axes."""

from math import ceil, floor, log10, log2

# subject -> size -> value
Lines = dict[str, dict[int, float]]

WIDTH, HEIGHT = 640, 400
LEFT, RIGHT, TOP, BOTTOM = 70, 580, 40, 350
COLOURS = {"mu": "#0072b2", "rxe": "#d55e00", "siw": "#009e73"}


def size_name(size: int) -> str:
    for unit in ("B", "KiB"):
        if size < 1024:
            return f"{size} {unit}"
        size //= 1024
    return f"{size} MiB"


def text(x: float, y: float, words: str, anchor: str,
         colour: str = "black") -> str:
    return (f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" '
            f'fill="{colour}">{words}</text>')


def draw(title: str, lines: Lines) -> str:
    sizes = sorted({size for line in lines.values() for size in line})
    values = [value for line in lines.values() for value in line.values()]
    low, high = floor(log10(min(values))), ceil(log10(max(values)))

    def x(size: int) -> float:
        part = log2(size / sizes[0]) / log2(sizes[-1] / sizes[0])
        return LEFT + part * (RIGHT - LEFT)

    def y(value: float) -> float:
        return BOTTOM - (log10(value) - low) / (high - low) * (BOTTOM - TOP)

    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
             f'height="{HEIGHT}" font-family="sans-serif" font-size="13">',
             '<rect width="100%" height="100%" fill="white"/>',
             text(WIDTH / 2, TOP - 16, title, "middle"),
             text(WIDTH / 2, HEIGHT - 10, "message size", "middle")]
    for size in sizes:
        parts += [f'<path d="M{x(size):.0f} {TOP}V{BOTTOM}" stroke="#ddd"/>',
                  text(x(size), BOTTOM + 18, size_name(size), "middle")]
    for value in (10.0 ** power for power in range(low, high + 1)):
        parts += [f'<path d="M{LEFT} {y(value):.0f}H{RIGHT}" stroke="#ddd"/>',
                  text(LEFT - 8, y(value) + 4, f"{value:,g}", "end")]

    for subject, line in lines.items():
        points = " ".join(f"{x(size):.0f},{y(value):.0f}"
                          for size, value in sorted(line.items()))
        parts += [f'<polyline points="{points}" fill="none" '
                  f'stroke="{COLOURS[subject]}" stroke-width="2"/>',
                  text(RIGHT + 8, y(line[max(line)]) + 4, subject, "start",
                       COLOURS[subject])]
    return "\n".join([*parts, "</svg>", ""])
