from hypothesis import given
from hypothesis import strategies as st

from leansieve.lean.pool.waiting import Place, Seat, Waiting

PLACES = st.builds(
    Place, st.just("host"), st.integers(0, 3), st.tuples(st.sampled_from("ab"), st.integers(0, 3))
)


@given(st.lists(PLACES, max_size=30), st.integers(1, 4))
def test_every_check_is_taken_once(places, seats):
    waiting, taken, seats = Waiting(), [], [Seat() for _ in range(seats)]
    for number, place in enumerate(places):
        waiting.add(number, place)
    while waiting:
        for number, place in [waiting.take(seat) for seat in seats if waiting]:
            assert place == places[number]
            taken.append(number)
            waiting.release(place)
    assert sorted(taken) == list(range(len(places)))


def test_a_thread_stays_with_the_imports_that_it_has_loaded():
    waiting, seat = Waiting(), Seat()
    for number, imports in enumerate("abcd" * 3):
        waiting.add(imports, Place("host", 0, (imports, number)))
    assert "".join(waiting.take(seat)[0] for _ in range(12)) == "aaabbbcccddd"


@given(st.lists(st.integers(0, 40), min_size=6, max_size=40), st.integers(1, 4), st.booleans())
def test_a_quick_proof_waits_for_one_runaway_however_they_are_sent(requests, workers, same_host):
    waiting, seats = Waiting(), [Seat(met_runaway=True) for _ in range(workers)]
    for request in requests:
        waiting.add("runaway", Place("a", request, ("", 0)))
    running = [waiting.take(seat)[1] for seat in seats]
    waiting.add("quick", Place("a" if same_host else "b", "new", ("", 1)))
    waiting.release(running[0])
    assert waiting.take(seats[0])[0] == "quick"
