"""Text in columns, for the terminal."""

from collections.abc import Sequence


def aligned(rows: Sequence[Sequence[str]], alignment: str) -> str:
    """Lines of cells, each column to the left (``<``) or right (``>``) as `alignment` says."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    forms = [f"{side}{width}" for side, width in zip(alignment, widths, strict=True)]
    return "\n".join("  ".join(map(format, row, forms, strict=True)).rstrip() for row in rows)
