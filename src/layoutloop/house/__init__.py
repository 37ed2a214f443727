"""A brand, as its past ads have it: their looks, their kit, and what the models learn from."""

from layoutloop.house.house import House

__all__ = ["House"]
