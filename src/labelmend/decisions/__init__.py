"""What a person decided about a run's images and classes, kept across reruns."""

from labelmend.decisions.apply import reviewed
from labelmend.decisions.ledger import Conflict, Decisions
from labelmend.decisions.store import Action

__all__ = ["Action", "Conflict", "Decisions", "reviewed"]
