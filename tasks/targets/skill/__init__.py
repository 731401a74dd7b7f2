"""The skill target: Claude Code, headless, in a fresh copy of the fixture."""

from nightcheck.tasks.targets.skill.runner import SkillRunner

__all__ = ["SkillRunner"]
