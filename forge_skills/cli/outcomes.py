"""Changing several skills in turn, and telling the user what came of each."""

import shlex
from collections.abc import Callable, Sequence

from forge_skills.cli.display import brief
from forge_skills.cli.output import advise, can_ask, say, say_json
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import reason_with_path
from forge_skills.core.workspace import Workspace
from forge_skills.install.fetch import Undecided
from forge_skills.install.operations import Outcome
from forge_skills.install.transaction import refreshing_once
from forge_skills.sources.addresses import Refused
from forge_skills.sources.listing import place_of
from forge_skills.sources.records import Offer

NONE_INSTALLED = "No skills are installed from a source. `forge skill add SOURCE` installs some."


def change_each(
    workspace: Workspace, verb: str, names: Sequence[str], act: Callable[[str], Outcome], *, as_json: bool
) -> int:
    """One skill's failure does not stop the others. Return the exit code."""
    outcomes = []
    with refreshing_once(workspace, len(names)) as warnings:
        for name in names:
            outcome = attempt(verb, name, act)
            outcomes.append(outcome)
            if outcome.state != "failed" and not as_json:
                say(outcome.message)
            advise(*outcome.notes)
    advise(*warnings)
    if as_json:
        say_json({"skills": [outcome._asdict() for outcome in outcomes]})
    elif not outcomes:
        say(NONE_INSTALLED)
    return exit_code(outcomes)


def attempt(verb: str, name: str, act: Callable[[str], Outcome]) -> Outcome:
    """Turn a failure into an outcome, and print it."""
    try:
        return act(name)
    except Refused as error:
        advice = f"It was left as it is. Check its source, or drop it with `forge skill remove {name}`."
        if verb == "install":
            advice = "It was not installed. `forge skill-discover --source SOURCE` lists what a source offers."
        message = f"Cannot {verb} {name}: {error}. {advice}"
    except ForgeError as error:
        message = str(error)
    except OSError as error:
        message = f"Cannot {verb} {name}: {reason_with_path(error)}. Check permissions and free space."
    advise(*f"forge: {message}".split("\n"))
    return Outcome(name, "failed", message)


def exit_code(outcomes: Sequence[Outcome]) -> int:
    return 3 if any(outcome.state == "failed" for outcome in outcomes) else 0


def choose(subject: str, doubt: Undecided, command: Sequence[str], *, may_ask: bool) -> Offer:
    """Ask which namesake is meant. Where nobody can be asked, fail with a `forge skill` command for each."""
    if may_ask and can_ask():
        from forge_skills.cli.interactive import pick

        skills = [offer.skill._replace(description=_about(offer)) for offer in doubt.choices]
        (skill,) = pick(f"{subject}: {doubt}. Which one?", skills, "chooses", several=False)
        return doubt.choices[skills.index(skill)]
    lines = [f"{subject}: {doubt}. Choose one:"]
    for offer in doubt.choices:
        lines += [f"  {skill_command(*command, offer.skill.name)}", f"    {_about(offer)}"]
    raise ForgeError("\n".join(lines))


def skill_command(*words: str) -> str:
    return shlex.join(["forge", "skill", *words])


def _about(offer: Offer) -> str:
    return f"{place_of(offer.pin)}: {brief(offer.skill.description)}"
