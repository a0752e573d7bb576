"""The order of an agent's sensors and actuators, which is that of a model's inputs and outputs."""

_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"


def by_name(name: str) -> tuple[list[tuple[int, int]], list[bool]]:
    """A sort key like .NET's invariant culture: punctuation, digits, letters, and case last."""
    ranks = [
        (0, _PUNCTUATION.index(x)) if x in _PUNCTUATION else (1, ord(x)) for x in name.casefold()
    ]
    return ranks, [x.isupper() for x in name]
