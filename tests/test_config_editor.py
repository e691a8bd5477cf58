import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forge_skills.config_editor import change_user_settings, edited
from forge_skills.errors import ForgeError

SETTINGS = ".config/forge-skills/config.toml"
LAYOUTS = [
    "",
    "mcp = { a = { url = 'x' } }  # note\n",
    "mcp.a.url = 'x'\nmcp.b.url = 'y'\n# note\n[delegate]\nlimit = 1",
    "[mcp]\na = { url = 'x' }\n# note\nb = { url = 'y' }\n",
    "[mcp.a]\nurl = 'x'\n# note\n[delegate]\nlimit = 1\n[mcp.b]\nurl = 'y'\n[mcp.a.headers]\nk = 'v'\n",
]


@settings(max_examples=60)
@given(
    st.sampled_from(LAYOUTS),
    st.lists(st.tuples(st.sampled_from(["a", "b", "c.d", 'é "]']), st.none() | st.text(min_size=1)), max_size=4),
)
def test_any_run_of_grants_and_revokes_changes_just_those(home, layout, steps):
    home.write(SETTINGS, layout)
    expected = grants(home)

    for name, word in steps:
        entry = None if word is None else {"command": word, "env": {word: word}}
        change_user_settings("mcp", name, entry)
        expected = {key: value for key, value in (expected | {name: entry}).items() if value}

    assert grants(home) == expected
    assert ("# note" in (home / SETTINGS).read_bytes().decode()) == ("# note" in layout)


def grants(home):
    return tomllib.loads((home / SETTINGS).read_bytes().decode()).get("mcp", {})


@pytest.mark.parametrize("text", ["", "# é\n", "\ufeff# a\r\n", "[mcp.wiki]\nurl = 'x'\n"])
def test_a_change_keeps_what_was_there_and_its_line_ends(text):
    after = edited(text.encode(), lambda document: document.add("delegate", {"limit": 2})).decode()

    assert after.startswith(text)
    assert after.endswith("[delegate]\r\nlimit = 2\r\n" if "\r" in text else "[delegate]\nlimit = 2\n")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("# 見積\n".encode("shift_jis"), "not UTF-8"),
        ("# Mine.\n".encode("utf-16"), "not UTF-8"),
        (b"[mcp", "not valid TOML"),
        (b"[[a]]\n[mcp.docs]\nurl = 'x'\n[[a]]\n", "would not survive a rewrite"),
    ],
)
def test_a_file_that_would_lose_something_is_left_alone(home, data, cause):
    path = home.write(SETTINGS, "")
    path.write_bytes(data)

    with pytest.raises(ForgeError, match=cause):
        change_user_settings("mcp", "docs", {"url": "y"})

    assert path.read_bytes() == data
