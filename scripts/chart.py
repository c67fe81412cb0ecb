#!/usr/bin/env python3
"""Draws docs/performance.svg from the first table of docs/performance.md, whose second column has the ratios."""

import re
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
LABEL_WIDTH, UNIT_WIDTH, ROW_HEIGHT, MARGIN = 290, 330, 26, 30
WIN, LOSS = "#2a7f62", "#c2571a"


def ratios() -> list[tuple[str, float]]:
    table = next(part for part in (DOCS / "performance.md").read_text().split("\n\n") if part.startswith("|"))
    rows = re.findall(r"^\| (.+?) \| ([\d.]+) \|", table, re.MULTILINE)
    return [(label.replace("`", ""), float(ratio)) for label, ratio in rows]


def bar(row: int, label: str, ratio: float) -> str:
    top, width = MARGIN + row * ROW_HEIGHT, round(ratio * UNIT_WIDTH)
    return (
        f'<text x="{LABEL_WIDTH - 8}" y="{top + 15}" text-anchor="end">{escape(label)}</text>'
        f'<rect x="{LABEL_WIDTH}" y="{top}" width="{width}" height="20" fill="{WIN if ratio <= 1 else LOSS}"/>'
        f'<text x="{LABEL_WIDTH + 6}" y="{top + 15}" fill="white">{ratio:.2f}</text>'
    )


def main() -> None:
    rows = ratios()
    width = LABEL_WIDTH + round(max(1.3, *(ratio for _, ratio in rows)) * UNIT_WIDTH) + MARGIN
    height, stock = len(rows) * ROW_HEIGHT + MARGIN + 10, LABEL_WIDTH + UNIT_WIDTH
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(bar(row, label, ratio) for row, (label, ratio) in enumerate(rows)),
        f'<path d="M{stock} {MARGIN - 6}V{height - 8}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{stock}" y="{MARGIN - 12}" text-anchor="middle">stock compiler = 1; shorter is better</text>',
        "</svg>",
    ]
    (DOCS / "performance.svg").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
