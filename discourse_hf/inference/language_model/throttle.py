"""How many requests are in flight and when the next may go, shared by all threads of a run."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager


class Throttle:
    """A limit on concurrent requests that halves when the service is overloaded, and grows back with each answer.

    The first request goes alone, so a wrong key or address is tried only once.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = 1.0
        self._in_flight = 0
        self._paused_until = 0.0
        self._was_overloaded = False
        self._stopped_by: BaseException | None = None
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Wait until a request may be sent. An error that leaves the block stops the run."""
        with self._changed:
            while True:
                self.raise_if_stopped()
                pause = self._paused_until - time.monotonic()
                if pause <= 0 and self._in_flight < int(self._limit):
                    break
                self._changed.wait(pause if pause > 0 else None)
            self._in_flight += 1
        try:
            yield
        except BaseException as error:
            self.stop(error)
            raise
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def speed_up(self) -> None:
        """Allow more requests after an answer: all at once, or after an overload one more for each round of them."""
        with self._changed:
            self._limit = min(self._most, self._limit + 1 / self._limit) if self._was_overloaded else self._most

    def slow_down(self, seconds: float) -> None:
        """Hold back every request for this long, and allow half as many afterwards."""
        with self._changed:
            now = time.monotonic()
            # The requests that were in flight together report the same overload.
            if now >= self._paused_until:
                self._limit = max(1.0, self._limit / 2)
            self._paused_until = max(self._paused_until, now + seconds)
            self._was_overloaded = True

    def wait(self, seconds: float) -> None:
        """Pause the calling thread, unless the run is stopped meanwhile."""
        with self._changed:
            self._changed.wait_for(lambda: self._stopped_by is not None, seconds)
        self.raise_if_stopped()

    def stop(self, error: BaseException | None = None) -> None:
        """Let no further request go. Those in flight end as usual, since they are paid for."""
        with self._changed:
            self._stopped_by = self._stopped_by or error or CancelledError()
            self._changed.notify_all()

    def raise_if_stopped(self) -> None:
        """Raise the error that stopped the run, so that every thread reports the same cause."""
        if self._stopped_by is not None:
            raise self._stopped_by
