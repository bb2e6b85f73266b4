import threading

import pytest

from pregel.mapreduce.read_ahead import map_ahead, read_ahead


def test_the_next_item_is_made_while_the_caller_holds_the_last():
    made, closed = threading.Event(), threading.Event()

    def items():
        try:
            yield 1
            made.set()
            yield 2
        finally:
            closed.set()

    ahead = read_ahead(items())
    assert next(ahead) == 1
    assert made.wait(30)
    ahead.close()
    assert closed.is_set()


def test_items_are_mapped_side_by_side_and_answered_in_order():
    together = threading.Barrier(3, timeout=30)

    def square(number):
        together.wait()
        return number**2

    assert list(map_ahead(square, range(9), 3)) == [number**2 for number in range(9)]


@pytest.mark.parametrize("threads", [1, 2, 8])
def test_of_several_faults_the_first_in_the_input_is_raised(threads):
    def damaged(*items):
        yield from items
        raise EOFError

    with pytest.raises(ValueError, match="two"):
        list(map_ahead(int, read_ahead(damaged("1", "two", "three")), threads))
    with pytest.raises(EOFError):
        list(map_ahead(int, read_ahead(damaged("1", "2")), threads))
