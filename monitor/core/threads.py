"""Work on other threads, with a bound on how far it runs ahead."""

import itertools
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def mapped(work: Callable[[T], R], items: Iterable[T], workers: int, most: int) -> Generator[R, None, None]:
    """In the items' order, with at most `most` begun and not yet taken. Closing it waits for those that are running."""
    pool, remaining = ThreadPoolExecutor(workers), iter(items)
    try:
        begun = deque(pool.submit(work, item) for item in itertools.islice(remaining, most))
        while begun:
            result = begun.popleft().result()
            begun.extend(pool.submit(work, item) for item in itertools.islice(remaining, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def ahead(items: Iterator[T], most: int) -> Generator[T, None, None]:
    """The same items, made on another thread while the caller uses the earlier ones."""
    made = mapped(lambda _: list(itertools.islice(items, 1)), itertools.repeat(None), 1, most)
    try:
        yield from itertools.chain.from_iterable(itertools.takewhile(bool, made))
    finally:
        made.close()
