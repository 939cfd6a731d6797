"""Charts, tables, computed prose and explorers for notebooks."""

from relprobe.display.prose import called, introduce, listing, plain, say, say_list, source
from relprobe.display.tables import show

__all__ = ["called", "introduce", "listing", "plain", "say", "say_list", "show", "source"]
