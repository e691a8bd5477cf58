import pytest

from forge_skills.hooks.tasks import typed_by_user


@pytest.mark.parametrize(
    "message",
    [
        "\n<task-notification><task-id>1</task-id></task-notification>\nRead the output file.",
        "<local-command-stdout>Merge PDF files</local-command-stdout>",
        '<teammate-message teammate_id="a">Merge PDF files</teammate-message>',
        "<system-reminder>Merge PDF files</system-reminder>",
        "<system-reminder>Note.</system-reminder>\n<bash-stdout>a.pdf</bash-stdout>",
        '<subagent_notification>\n{"status": "done"}\n</subagent_notification>',
        "Please continue.",
    ],
)
def test_an_agents_own_message_has_nothing_typed(message):
    assert typed_by_user(message) == ""


@pytest.mark.parametrize("preamble", ["", "<hook_context>Indexed.</hook_context>\n\n<ide_selection>x</ide_selection>"])
@pytest.mark.parametrize(
    "typed", ["<my-button> is not centred", "Why is <task-notification> shown?", "Please continue. Then merge."]
)
def test_what_the_user_typed_is_kept_whole(preamble, typed):
    assert typed_by_user(preamble + typed) == typed
