"""The parts of race.py."""


class RaceError(Exception):
    """A race cannot start or go on. The message says why."""
