import random
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from forge_skills import delegate, scan_folder
from forge_skills.routing.task import read_task
from forge_skills.routing.words.index import consult, unpack
from forge_skills.routing.words.ranking import Circumstances, rank, rank_task

WORDS = ["otter", "maple", "quartz", "violin", "harbour", "comet", "lentil", "saddle", "fjord", "tundra", "anvil"]


def add(project, rng, number):
    project.add_skill(
        f"s{number}", " ".join(rng.sample(WORDS, 3)), root="skills", body=" ".join(rng.choices(WORDS, k=30))
    )


@pytest.fixture
def skills(project):
    rng = random.Random(0)
    for number in range(50):
        add(project, rng, number)
    return scan_folder(project / "skills").skills


@pytest.fixture
def index(home):
    return home / ".cache/forge-skills/index"


@pytest.fixture
def afresh(home, monkeypatch):
    """Rank with a cache that cannot be written, and so from nothing."""

    def run(skills, task):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_CACHE_HOME", str(home.write("file", "") / "cache"))
            return rank(skills, task)

    return run


def newly_indexed(skills):
    totals = [0]
    rank(skills, "otter", progress=lambda _, total: totals.append(total))
    return totals[-1]


def segments(index):
    return [path for path in index.iterdir() if path.suffix != ".list"]


def test_an_updated_index_answers_as_a_rebuilt_one_does(project, skills, afresh):
    rng = random.Random(1)
    for _ in range(40):
        if rng.random() < 0.3:
            shutil.rmtree(project / f"skills/s{rng.randrange(60)}", ignore_errors=True)
        else:
            add(project, rng, rng.randrange(60))
        now, task = scan_folder(project / "skills").skills, " ".join(rng.sample(WORDS, 4))
        assert rank(now, task) == afresh(now, task) != []


def test_one_edit_indexes_one_skill(project, skills):
    assert newly_indexed(skills) == 50
    add(project, random.Random(9), 3)
    assert newly_indexed(scan_folder(project / "skills").skills) == 1


def test_a_copy_of_a_project_indexes_nothing(project, home, skills):
    assert newly_indexed(skills) == 50
    shutil.copytree(project / "skills", home / "copy")
    assert newly_indexed(scan_folder(home / "copy").skills) == 0


def test_one_projects_skills_never_change_anothers_answers(project, home, skills, afresh):
    rank(skills, "otter")
    shutil.copytree(project / "skills", home / "copy")
    home.add_skill("s1", "otter otter otter", root="copy")
    shutil.rmtree(home / "copy/s2")
    theirs = scan_folder(home / "copy").skills
    assert rank(theirs, "otter maple") == afresh(theirs, "otter maple")
    assert rank(skills, "otter maple") == afresh(skills, "otter maple")


def test_the_index_stays_within_its_bounds(project, skills, index, monkeypatch, afresh):
    monkeypatch.setattr("forge_skills.routing.words.index.MAX_FILES", 6)
    for seed in range(12):
        project.add_skill("other", f"Version {seed} of an otter.", root="elsewhere")
        rank(scan_folder(project / "elsewhere").skills, "otter")
    assert len(list(index.iterdir())) <= 8
    assert rank(skills, "otter") == afresh(skills, "otter")


def test_a_build_that_runs_out_of_time_answers_from_descriptions_and_keeps_its_progress(skills, afresh):
    for _ in range(3):
        ranking = rank_task(skills, read_task("otter"), Circumstances(), deadline=0)
        assert ranking.is_partial and "otter" in ranking.matches[0].skill.description
    assert newly_indexed(skills) == 47
    assert rank(skills, "otter") == afresh(skills, "otter")


def test_an_interrupted_build_is_safe_and_keeps_its_progress(skills, monkeypatch, afresh):
    monkeypatch.setattr("forge_skills.routing.words.index._SEGMENT_SKILLS", 25)

    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rank(skills, "otter", progress=interrupt)
    assert newly_indexed(skills) == 25
    assert rank(skills, "otter") == afresh(skills, "otter")


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 99, lambda data: data[: len(data) // 2], lambda data: b""])
def test_a_damaged_index_costs_time_only(skills, index, damage):
    good = rank(skills, "otter maple")
    for file in index.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert rank(skills, "otter maple") == good
    assert newly_indexed(skills) == 0


def test_a_flipped_bit_never_changes_an_answer(skills, index):
    rng, task = random.Random(2), " ".join(WORDS[:6])
    good = rank(skills, task)
    (segment,) = segments(index)
    whole = segment.read_bytes()
    for place in [0, 3, *rng.sample(range(len(whole)), 100)]:
        segment.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :])
        assert rank(skills, task) == good, place


def test_runs_side_by_side_agree(project, skills, afresh):
    with ProcessPoolExecutor(4) as pool:
        results = list(pool.map(delegate, ["otter maple"] * 4, [project.path] * 4))
    assert len({result.candidates for result in results}) == 1
    assert [match.confidence for match in results[0].candidates] == [
        m.confidence for m in afresh(skills, "otter maple")
    ]


def test_an_unwritable_cache_changes_no_answer_of_a_run_with_a_deadline(skills, home, monkeypatch):
    good = rank(skills, "otter maple")
    monkeypatch.setattr("forge_skills.routing.words.index._SEGMENT_SKILLS", 10)
    monkeypatch.setenv("XDG_CACHE_HOME", str(home.write("file", "") / "cache"))
    assert rank_task(skills, read_task("otter maple"), Circumstances(), deadline=float("inf")) == (good, False)


def test_a_run_waits_for_one_that_is_building_and_uses_its_work(skills):
    with ThreadPoolExecutor(1) as pool:
        others = []

        def start_another(done, total):
            if not others:
                others.append(pool.submit(newly_indexed, skills))

        rank(skills, "otter", progress=start_another)
        assert others[0].result() == 0


def test_a_count_past_its_limit_does_not_spill_into_another_field(project):
    project.add_skill("otter-otter-otter-otter", "otter maple " * 20, root="skills", body="otter quartz " * 1100)
    skills = scan_folder(project / "skills").skills
    counts = consult(skills, lambda index: [unpack(index.postings(term)[0]) for term in ("otter", "mapl", "quartz")])
    assert counts == [(3, 15, 1023), (0, 15, 0), (0, 0, 1023)]
