"""Score a folder of predictions against a gold folder."""

from collections.abc import Collection

from relprobe.contributions.layout import Folder
from relprobe.contributions.near_misses import near_misses
from relprobe.contributions.notes import Note, some, to_stderr
from relprobe.contributions.paper import Key
from relprobe.contributions.reading import read_contributions
from relprobe.contributions.scoring import Tally, score
from relprobe.errors import RelprobeError


def score_folders(
    gold: Folder,
    predicted: Folder,
    topics: Collection[str] = (),
    only_predicted: bool = False,
    note: Note = to_stderr,
) -> dict[Key, Tally]:
    """A tally for each gold paper, or for those that `topics` and `only_predicted` select."""
    wanted, given = read_contributions(gold, note), read_contributions(predicted, note)
    known = sorted({key.topic for key in wanted})
    if absent := [topic for topic in topics if topic not in known]:
        raise RelprobeError(f"{gold} has no topic {absent[0]!r}; it has: {', '.join(known)}")
    if topics:
        wanted = {key: value for key, value in wanted.items() if key.topic in topics}
        given = {key: value for key, value in given.items() if key.topic in topics}
        if not given:
            raise RelprobeError(f"{predicted}: holds no papers of {', '.join(topics)}")
    if unknown := [key for key in given if key not in wanted]:
        raise RelprobeError(
            f"{predicted} has papers that {gold} lacks: {some(unknown)}. "
            f"The gold folder comes first, and this one has the topics {', '.join(known)}."
        )
    missing = [key for key in wanted if key not in given]
    share = f"no prediction for {len(missing)} of {len(wanted)} gold papers"
    if missing and only_predicted:
        note(f"{share}, left out of the scores: {some(missing)}")
        wanted = {key: wanted[key] for key in given}
    elif missing:
        note(f"{share}, counted as empty: {some(missing)}. --only-predicted leaves them out.")
    if near := [f"{key} {miss}" for key in given for miss in near_misses(wanted[key], given[key])]:
        note(f"counted as wrong, since the text must match exactly: {some(near)}")
    return score(wanted, given)
