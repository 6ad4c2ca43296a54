from math import isqrt


def count_primes(start: int, stop: int) -> int:
    return sum(all(n % d for d in range(2, isqrt(n) + 1)) for n in range(max(start, 2), stop))


def run_away() -> None:
    while True:
        pass
