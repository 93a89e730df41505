"""Values that are made only when they are asked for."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lazy(Sequence[T], Generic[T]):
    """A sequence whose items are made each time they are asked for."""

    def __init__(self, make: Callable[[Any], T], keys: Sequence[Any]) -> None:
        self.make, self.keys = make, keys

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        return Lazy(self.make, self.keys[index]) if isinstance(index, slice) else self.make(self.keys[index])

    def __iter__(self) -> Iterator[T]:
        return map(self.make, self.keys)


class kept(Generic[T]):
    """A property that is computed once. On Python 3.11, `functools.cached_property` has one lock for all
    objects, which would make the workers take turns; here a race only repeats the work."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self.compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self.compute.__name__, self.compute(instance))
