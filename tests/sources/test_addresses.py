import pytest

from forge_skills.sources.addresses import local_path, without_secrets


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("https://me:secret@example.org:8443/a?key=secret#top", "https://example.org:8443/a"),
        ("https://me:se?cr#et@example.org/a", "https://example.org/a"),
        ("https://me:sec/ret@example.org/a", "https://example.org/a"),
        ("https://me:secret@[broken/a?key=secret", "https://[broken/a"),
        ("https://example.org/@team/a", "https://example.org/@team/a"),
        ("ssh://git:secret@[::1]:22/a", "ssh://git@[::1]:22/a"),
        ("helper::https://me:secret@example.org/a", "helper::https://example.org/a"),
        ("git@example.org:team/a.git", "git@example.org:team/a.git"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert without_secrets(address) == shown


@pytest.mark.parametrize("address", ["file:///a%20b", "file://localhost/a%20b", "file://a%20b"])
def test_a_file_address_with_a_host_alone_is_not_the_whole_disk(address):
    assert local_path(address) == "/a b"
