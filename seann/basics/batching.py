"""Cut samples into batches."""


def spans(count: int, size: int) -> list[slice]:
    """Consecutive parts of `count` samples, each of `size` but the last."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
