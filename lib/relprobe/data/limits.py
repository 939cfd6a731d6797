"""The largest input that is read. Each limit lies well above the public corpora."""

from relprobe.errors import RelprobeError

MAX_FILE_BYTES = 500_000_000
MAX_SENTENCES = 2_000_000
MAX_SENTENCE_CHARACTERS = 100_000


def check_length(text: str) -> None:
    if len(text) > MAX_SENTENCE_CHARACTERS:
        raise RelprobeError(
            f"the sentence has {len(text):,} characters; the limit is {MAX_SENTENCE_CHARACTERS:,}"
        )
