from forge_skills.cli.commands.skill import install_ids as install_ids
