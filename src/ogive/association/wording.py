"""How correlations are put into words."""

_STRENGTHS = ((0.9, "very strong"), (0.7, "strong"), (0.4, "moderate"), (0.1, "weak"))

NO_CAUSE = "A correlation does not show that one thing causes another."


def r_text(r: float | None) -> str:
    """Three decimals, and more where rounding would claim a perfect line."""
    if r is None or r != r:
        return "undefined"
    text = f"{round(r, 3) + 0.0:.3f}"
    return f"{r:.7g}" if text.endswith("1.000") else text


def strength(r: float) -> str:
    """'a strong positive', with the bands of Schober, Boer and Schwarte (2018)."""
    size = next((word for least, word in _STRENGTHS if abs(r) >= least), None)
    return f"a {size} {'positive' if r > 0 else 'negative'}" if size else "a negligible"
