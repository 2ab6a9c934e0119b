"""The entries that every vocabulary reserves, and the maximum sequence length."""

import re

PAD, UNK, BOS, EOS = RESERVED_IDS = range(4)

# Numbered substitutes for protected spans. They are Unicode noncharacters, take part in no merge,
# and have consecutive ids.
MARKS = "".join(map(chr, range(0xFDE0, 0xFDEC)))
MARK_PATTERN = re.compile(f"[{MARKS}]")

MAX_SEQUENCE_LENGTH = 512  # Excluding the final </s>.
