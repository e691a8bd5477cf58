from forge_skills.cli.main import program

raise SystemExit(program())
