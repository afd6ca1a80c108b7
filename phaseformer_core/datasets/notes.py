"""Notes for the user on what reading dropped or changed, summed over all files."""

from collections.abc import Iterator


class Notes:
    """Sentences in the order first added. The first # in each stands for its total."""

    def __init__(self) -> None:
        self._totals: dict[str, float] = {}

    def add(self, sentence: str, amount: float) -> None:
        """Add `amount` to a sentence's total. A sentence whose total is zero is left out."""
        if amount > 0:
            self._totals[sentence] = self._totals.get(sentence, 0) + amount

    def say(self, sentence: str) -> None:
        """Add a sentence that has no total, and may hold a user's text."""
        self._totals[sentence] = 0

    def __iter__(self) -> Iterator[str]:
        for sentence, total in self._totals.items():
            amount = f"{total:,.1f}" if isinstance(total, float) else f"{total:,}"
            yield sentence.replace("#", amount, 1) if total else sentence
