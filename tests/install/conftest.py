from skill_sources import repository, run, server, shelf  # noqa: F401
