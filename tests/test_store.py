import os

import pytest

from forge_skills import store


def test_only_an_equal_key_gets_a_value_back():
    store.save("answers", ("question", 1), {"names": ["a"]})
    assert store.load("answers", ("question", 1)) == {"names": ["a"]}
    assert store.load("answers", ("question", 2)) is None


def test_another_install_of_forge_gets_nothing(monkeypatch):
    store.save("answers", "key", 1)
    monkeypatch.setattr(store, "_INSTALL", "another")
    assert store.load("answers", "key") is None


@pytest.mark.parametrize("damage", [lambda data: data.replace(b"zebra", b"zebrb"), lambda data: data[:3]])
def test_a_damaged_file_is_not_believed(home, damage):
    store.save("answers", "key", "zebra")
    path = home / store.path_of("answers", "key")
    path.write_bytes(damage(path.read_bytes()))
    assert store.load("answers", "key") is None


def test_an_unwritable_cache_costs_only_time(home):
    home.write(".cache", "not a folder")
    assert store.remember("answers", "key", lambda: (1, {})) == 1
    assert store.load("answers", "key") is None


def test_a_kind_keeps_a_bounded_number_of_files(home, monkeypatch):
    monkeypatch.setattr(store, "_MAX_FILES", 3)
    for number in range(9):
        store.save("answers", number, number)
    assert len(os.listdir(home / ".cache/forge-skills/answers")) == 3


@pytest.mark.parametrize(("age", "reads"), [(0, 2), (2, 2), (3, 1)])
def test_a_file_is_read_again_while_a_slow_disks_clock_may_not_have_ticked(home, monkeypatch, age, reads):
    path, done = home.write("file", "x"), []
    monkeypatch.setattr(store.time, "time_ns", lambda: path.stat().st_ctime_ns + age * 10**9)
    for _ in range(2):
        store.remember("answers", "key", lambda: (done.append(1), {str(path): store.stamp(str(path))}))
    assert len(done) == reads
