"""Boards, platforms and PyTorch releases: from a request to a recipe, without touching anything."""

from farm.catalog.catalog import Catalog, Identity
from farm.catalog.offers import Offer
from farm.catalog.request import Request, Wanted, parse_switches

__all__ = ["Catalog", "Identity", "Offer", "Request", "Wanted", "parse_switches"]
