"""Draws latency by percentile as an SVG, with one panel for each comparison."""
import math
from collections.abc import Iterator
from html import escape

from results import NINES, Comparison, Results

WIDTH, PANEL_HEIGHT, FOOTER_HEIGHT = 860, 400, 24
LEFT, RIGHT, TOP, BOTTOM = 70, 630, 62, 350  # a panel's axes
GREY = "#59636e"
# A colour and dashes. lull is blue, and what has no collector is grey.
STROKES = {
    "lull": ("#0550c8", "none"), "lull-cms": ("#0550c8", "8 4"), "lull-parallel": ("#3fa0e0", "none"),
    "lull-serial": ("#3fa0e0", "8 4"), "lull-plain": ("#0550c8", "2 3"), "lull-run": ("#3fa0e0", "2 3"),
    "jemalloc": ("#444444", "2 3"), "malloc": ("#999999", "2 3"),
    "bdw": ("#8c564b", "none"), "go": ("#009e73", "none"), "g1": ("#e69f00", "none"), "g1-1ms": ("#e69f00", "8 4"),
    "zgc": ("#d1242f", "none"), "shenandoah": ("#cc79a7", "none"), "parallel": ("#8250df", "none"),
    "cms": ("#8250df", "8 4"),
}


def text(x: float, y: float, words: str, style: str = "") -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in words)
    return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(printable)}</text>'


def stroke(runner: str) -> str:
    colour, dashes = STROKES.get(runner, (GREY, "none"))
    width = 3.5 if runner == "lull" else 1.8
    return f'fill="none" stroke="{colour}" stroke-dasharray="{dashes}" stroke-width="{width}"'


def duration(microseconds: float) -> str:
    rounded = float(f"{microseconds:.3g}")
    size, unit = (1e6, "s") if rounded >= 1e6 else (1e3, "ms") if rounded >= 1e3 else (1, "µs")
    return f"{rounded / size:g} {unit}"


def x_of(nines: float) -> float:
    return LEFT + (RIGHT - LEFT) * (nines - NINES[0]) / (NINES[-1] - NINES[0])


def legend(comparison: Comparison) -> Iterator[str]:
    """In the curves' order at 99.9%, from the top."""
    tails = sorted(((summary.figures["p99.9 us"], runner) for runner, summary in comparison.ranked()), reverse=True)
    entries = [(runner, "failed") for runner in comparison.failed()] + [(name, duration(tail)) for tail, name in tails]
    yield text(WIDTH - 16, TOP + 4, "at 99.9%", f'text-anchor="end" fill="{GREY}"')
    for index, (runner, tail) in enumerate(entries):
        y, weight = TOP + 26 + 20 * index, 'font-weight="bold"' if runner == "lull" else ""
        yield f'<path d="M{RIGHT + 24} {y - 4}h28" {stroke(runner)}/>'
        yield text(RIGHT + 60, y, runner, weight)
        yield text(WIDTH - 16, y, tail, f'text-anchor="end" {weight}')


def panel(comparison: Comparison) -> Iterator[str]:
    points = [point for _, summary in comparison.ranked() for point in summary.curve] or [1.0]
    lowest = math.floor(math.log10(min(points)))
    highest = max(math.ceil(math.log10(max(points))), lowest + 1)

    def y_of(microseconds: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * (math.log10(microseconds) - lowest) / (highest - lowest)

    measure = "latency from each request's due time" if comparison.case.rate else "time to serve a request"
    yield text(16, 24, f"{comparison.name}: {measure} (lower is better)", 'font-size="15" font-weight="bold"')
    yield text(16, 43, str(comparison.case), f'fill="{GREY}"')
    for power in range(lowest, highest + 1):
        y = y_of(10.0 ** power)
        yield f'<path d="M{LEFT} {y:.1f}H{RIGHT}" stroke="#dde1e6"/>'
        yield text(LEFT - 8, y + 4, duration(10.0 ** power), 'text-anchor="end"')
    for percent in 50, 90, 99, 99.9, 99.99, 99.999:
        x = x_of(-math.log10(1 - percent / 100))
        yield f'<path d="M{x:.1f} {TOP}V{BOTTOM}" stroke="#dde1e6"/>'
        yield text(x, BOTTOM + 18, f"{percent}%", 'text-anchor="middle"')
    yield text((LEFT + RIGHT) / 2, BOTTOM + 37, "percentile of requests", f'text-anchor="middle" fill="{GREY}"')
    for runner, summary in sorted(comparison.ranked(), key=lambda item: item[0] == "lull"):
        line = " ".join(f"{x_of(nines):.1f},{y_of(point):.1f}" for nines, point in zip(NINES, summary.curve))
        yield f'<polyline points="{line}" stroke-linejoin="round" {stroke(runner)}/>'
    yield from legend(comparison)


def draw(results: Results) -> str:
    """Only the paced cases, if there are any: back to back, a pause delays just one request of each thread."""
    shown = [comparison for comparison in results.comparisons if comparison.case.rate] or results.comparisons
    height = PANEL_HEIGHT * len(shown) + FOOTER_HEIGHT
    lines = [f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
             ' font-family="sans-serif" font-size="12" fill="#1f2328" role="img">',
             "<title>Latency by percentile</title>", '<rect width="100%" height="100%" fill="white"/>']
    for index, comparison in enumerate(shown):
        lines += [f'<g transform="translate(0 {PANEL_HEIGHT * index})">', *panel(comparison), "</g>"]
    return "\n".join([*lines, text(16, height - 10, results.machine, f'font-size="11" fill="{GREY}"'), "</svg>\n"])
