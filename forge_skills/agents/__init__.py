"""Everything that forge knows about each coding agent."""
