import pytest

from forge_skills.doctor.header import KEYS, mistyped_keys


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("nmae", "name"),
        ("desciption", "description"),
        ("discription", "description"),
        ("disable-model-invokation", "disable-model-invocation"),
        ("disable_model_invocation", "disable-model-invocation"),
        ("disableModelInvocation", "disable-model-invocation"),
        ("user-invokable", "user-invocable"),
        ("allowed_tools", "allowed-tools"),
        ("allow-tools", "allowed-tools"),
        ("Allowed-Tools", "allowed-tools"),
        ("argument-hints", "argument-hint"),
        ("whenToUse", "when_to_use"),
        ("path", "paths"),
        ("pahts", "paths"),
        ("licence", "license"),
        ("required-subskills", "required-sub-skills"),
    ],
)
def test_a_slip_is_named_with_the_likely_key(typed, meant):
    assert list(mistyped_keys([typed])) == [(typed, meant)]


def test_other_agents_keys_and_deliberate_ones_are_no_slips():
    others = """version author tags tools mode agents globs alwaysApply applyTo triggers homepage category type title
    description-zh description_en short-description display-name when-to-use skill_type allowed-paths allowed-roles
    requirements dependencies background examples mean"""
    assert not list(mistyped_keys(others.split()))
    assert not list(mistyped_keys([*KEYS, "path"]))
