import multiprocessing
import os

import pytest

from leansieve import LeansieveError
from leansieve.system.on_disk import DiskList
from leansieve.system.parallel import mapped


def test_many_items_go_to_other_processes_and_come_back_in_order(monkeypatch):
    monkeypatch.setattr("leansieve.system.parallel.usable_cores", lambda: 2)
    found = list(mapped(lambda number: (2 * number, os.getpid()), range(5000)))
    assert [(item, double) for item, (double, _) in found] == [(n, 2 * n) for n in range(5000)]
    assert os.getpid() not in {process for _, (_, process) in found}
    assert list(mapped(lambda _: os.getpid(), "a")) == [("a", os.getpid())]


def test_a_daemon_does_the_work_itself(monkeypatch):
    monkeypatch.setattr("leansieve.system.parallel.usable_cores", lambda: 2)
    monkeypatch.setitem(multiprocessing.current_process()._config, "daemon", True)
    assert {process for _, process in mapped(lambda _: os.getpid(), range(5000))} == {os.getpid()}


def test_a_workers_error_keeps_its_message_and_the_input_is_not_read_far_ahead(monkeypatch):
    def refuse(number):
        if number == 2500:
            raise LeansieveError("in.jsonl:2500: no Lean text")

    monkeypatch.setattr("leansieve.system.parallel.usable_cores", lambda: 2)
    numbers = iter(range(100_000))
    with pytest.raises(LeansieveError, match=r"^in.jsonl:2500: no Lean text$"):
        list(mapped(refuse, numbers))
    assert next(numbers) < 5000


def test_a_list_on_disk_gives_back_what_it_was_given():
    items = [{"lean": "ℕ\ud800"}, None, (1, "a")]
    stored = DiskList(items)
    assert (list(stored), stored[2], len(stored)) == (items, items[2], 3)
