import random
import shutil
from concurrent.futures import ProcessPoolExecutor

import pytest

from forge_skills import delegate, scan_folder
from forge_skills.routing.words.index import consult, unpack
from forge_skills.routing.words.ranking import rank_text as rank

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


def test_an_updated_index_answers_as_a_rebuilt_one_does(project, skills, afresh):
    rng = random.Random(1)
    for _ in range(40):
        if rng.random() < 0.3:
            shutil.rmtree(project / f"skills/s{rng.randrange(60)}", ignore_errors=True)
        else:
            add(project, rng, rng.randrange(60))
        now, task = scan_folder(project / "skills").skills, " ".join(rng.sample(WORDS, 4))
        assert rank(now, task) == afresh(now, task) != {}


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


def test_the_index_starts_afresh_once_it_is_too_large(project, skills, monkeypatch, afresh):
    monkeypatch.setattr("forge_skills.routing.words.index._MAX_BYTES", 0)
    monkeypatch.setattr("forge_skills.routing.words.index._BYTES_A_SKILL", 10_000)
    assert newly_indexed(skills) == 50
    project.add_skill("other", "An otter.", root="elsewhere")
    assert rank(scan_folder(project / "elsewhere").skills, "otter")
    assert newly_indexed(skills) == 50


def test_a_file_that_changed_since_the_scan_is_not_kept_under_its_old_content(project, skills, afresh):
    path = project / "skills/s1/SKILL.md"
    old = path.read_bytes()
    path.write_bytes(old + b"walrus\n")
    rank(skills, "otter")
    path.write_bytes(old)
    assert rank(skills, "walrus") == {}


def test_an_interrupted_build_is_safe_and_keeps_its_progress(skills, monkeypatch, afresh):
    monkeypatch.setattr("forge_skills.routing.words.index._BATCH", 25)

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
    assert rank(skills, "otter maple") == rank(skills, "otter maple") == good
    assert newly_indexed(skills) == 0


def test_runs_side_by_side_agree(project, skills, afresh):
    with ProcessPoolExecutor(4) as pool:
        results = list(pool.map(delegate, ["otter maple"] * 4, [project.path] * 4))
    assert len({result.candidates for result in results}) == 1
    assert [match.confidence for match in results[0].candidates] == [
        m.confidence for m in afresh(skills, "otter maple").values()
    ]


def test_a_count_past_its_limit_does_not_spill_into_another_field(project):
    project.add_skill("otter-otter-otter-otter", "otter maple " * 20, root="skills", body="otter quartz " * 1100)
    skills = scan_folder(project / "skills").skills
    counts = consult(skills, lambda index: [unpack(index.postings(term)[0]) for term in ("otter", "mapl", "quartz")])
    assert counts == [(3, 15, 1023), (0, 15, 0), (0, 0, 1023)]
